//go:build !amd64 || purego

package linalg

func mul(dst, a, b *Matrix, add bool) { mulPlain(dst, a, b, add) }

func absorb(l, v *Matrix, coefficients []float64) { absorbPlain(l, v, coefficients) }

func rotate(x, y, v *Matrix, coefficients []float64, undo bool) {
	rotatePlain(x, y, v, coefficients, undo)
}
