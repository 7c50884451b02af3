package linalg

import "math"

// negligible is the squared length below which a row has no direction.
const negligible = 1e-290

// mulPlain sums from the last term to the first, because a Nordsieck vector
// ends with its smallest entries.
func mulPlain(dst, a, b *Matrix, add bool) {
	const run = 256 // of columns, which stay in the cache
	for from := 0; from < dst.Cols; from += run {
		for i := range dst.Rows {
			row, weights, first := dst.Row(i)[from:min(from+run, dst.Cols)], a.Row(i), 0
			for first < len(weights) && weights[first] == 0 { // most transitions are triangular
				first++
			}
			if !add {
				clear(row)
			}
			if first < len(weights) {
				addRows(row, weights[first:], b.Data[first*b.Stride+from:], b.Stride)
			}
		}
	}
}

// addRows adds a weighted sum of rows to dst, in as few passes as registers allow.
func addRows(dst, weights, rows []float64, stride int) {
	k := len(weights)
	row := func(back int) (float64, []float64) { return weights[k-back], rows[(k-back)*stride:][:len(dst)] }
	for ; k >= 4; k -= 4 {
		a, w := row(1)
		b, x := row(2)
		c, y := row(3)
		d, z := row(4)
		for j := range dst {
			dst[j] += a*w[j] + b*x[j] + c*y[j] + d*z[j]
		}
	}
	for ; k >= 2; k -= 2 {
		a, w := row(1)
		b, x := row(2)
		for j := range dst {
			dst[j] += a*w[j] + b*x[j]
		}
	}
	if k == 1 {
		a, w := row(1)
		for j := range dst {
			dst[j] += a * w[j]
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
		alpha, direction := l.At(j, j), v.padded(j)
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
		turn(x, y, 0, j, v.padded(j), c[0], sign*c[1], c[2])
	}
}

// turn applies one rotation, of column j of x against a direction in y, to
// the rows from first on.
func turn(x, y *Matrix, first, j int, direction []float64, cosine, inverse, kappa float64) {
	for i := first; i < y.Rows; i++ {
		row := y.Data[i*y.Stride:][:len(direction)]
		along, pivot := dot(direction, row), x.At(i, j)
		x.Set(i, j, cosine*pivot+inverse*along)
		shift := inverse*pivot + kappa*along
		for k := 0; k < len(row); k += perVector {
			r, v := (*[perVector]float64)(row[k:]), (*[perVector]float64)(direction[k:])
			r[0], r[1], r[2], r[3] = r[0]-shift*v[0], r[1]-shift*v[1], r[2]-shift*v[2], r[3]-shift*v[3]
		}
	}
}

// dot is for padded rows.
func dot(a, b []float64) (sum float64) {
	for k := 0; k < len(a); k += perVector {
		u, v := (*[perVector]float64)(a[k:]), (*[perVector]float64)(b[k:])
		sum += (u[0]*v[0] + u[1]*v[1]) + (u[2]*v[2] + u[3]*v[3])
	}
	return sum
}
