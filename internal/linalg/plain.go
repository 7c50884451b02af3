package linalg

import "math"

// negligible is the squared length below which a row has no direction.
const negligible = 1e-290

// mulPlain sums from the last term to the first, because a Nordsieck vector
// ends with its smallest entries.
func mulPlain(dst, a, b *Matrix, add bool) {
	for i := range dst.Rows {
		row, weights, j := dst.Row(i), a.Row(i), 0
		first := 0 // most transitions are triangular
		for first < len(weights) && weights[first] == 0 {
			first++
		}
		if !add {
			clear(row)
		}
		for ; j+4 <= len(row); j += 4 {
			var s0, s1, s2, s3 float64
			for k := len(weights) - 1; k >= first; k-- {
				c, v := weights[k], (*[4]float64)(b.Data[k*b.Stride+j:])
				s0, s1, s2, s3 = s0+c*v[0], s1+c*v[1], s2+c*v[2], s3+c*v[3]
			}
			out := (*[4]float64)(row[j:])
			out[0], out[1], out[2], out[3] = out[0]+s0, out[1]+s1, out[2]+s2, out[3]+s3
		}
		for ; j < len(row); j++ {
			var sum float64
			for k := len(weights) - 1; k >= first; k-- {
				sum += weights[k] * b.Data[k*b.Stride+j]
			}
			row[j] += sum
		}
	}
}

func scaleColumnsPlain(dst, src *Matrix, factors []float64) {
	for i := range dst.Rows {
		row := dst.Row(i)
		for j, v := range src.Row(i)[:len(row)] {
			row[j] = v * factors[j]
		}
	}
}

func absorbPlain(l, v *Matrix, coefficients []float64) {
	for j := range len(coefficients) / CoefficientsPerRotation {
		alpha, direction := l.At(j, j), v.Row(j)
		cosine, inverse, kappa := 1.0, 0.0, 0.0
		if square := alpha*alpha + dot(direction, direction); !(square < negligible) {
			beta := math.Sqrt(square)
			inverse, kappa = 1/beta, 1/(square+alpha*beta)
			cosine = alpha * inverse
			l.Set(j, j, beta)
		}
		c := coefficients[j*CoefficientsPerRotation:]
		c[0], c[1], c[2] = cosine, inverse, kappa
		turn(l, v, j+1, j, direction, cosine, inverse, kappa)
	}
}

func rotatePlain(x, y, v *Matrix, coefficients []float64, undo bool) {
	n := len(coefficients) / CoefficientsPerRotation
	for j := range n {
		sign := 1.0
		if undo {
			j, sign = n-1-j, -1
		}
		c := coefficients[j*CoefficientsPerRotation:]
		turn(x, y, 0, j, v.Row(j), c[0], sign*c[1], c[2])
	}
}

// turn applies one rotation, of column j of x against a direction in y, to
// the rows from first on.
func turn(x, y *Matrix, first, j int, direction []float64, cosine, inverse, kappa float64) {
	for i := first; i < y.Rows; i++ {
		row := y.Row(i)[:len(direction)]
		along, pivot := dot(direction, row), x.At(i, j)
		x.Set(i, j, cosine*pivot+inverse*along)
		shift := inverse*pivot + kappa*along
		for k, v := range direction {
			row[k] -= shift * v
		}
	}
}

func dot(a, b []float64) (sum float64) {
	for i, v := range b[:len(a)] {
		sum += a[i] * v
	}
	return sum
}
