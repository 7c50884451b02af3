//go:build !amd64 || purego

package linalg

func mul(dst, a, b *Matrix, add bool) { mulPlain(dst, a, b, add) }

func scaleColumns(dst, src *Matrix, factors []float64) { scaleColumnsPlain(dst, src, factors) }

func absorb(l, v *Matrix, coefficients []float64) { absorbPlain(l, v, coefficients) }

func rotate(x, y, v *Matrix, coefficients []float64, undo bool) {
	rotatePlain(x, y, v, coefficients, undo)
}

const hasAVX2 = false

// Without the assembly these are never called.
var (
	mulAddLanesAVX2 func(dst, a, b *Matrix)
	absorbLanesAVX2 func(l, v *Matrix, coefficients *float64)
	undoLanesAVX2   func(lastX, y, lastDirection, lastCoefficients *float64, v *Matrix)
	streamAVX2      func(dst, src *float64, vectors int)
	transposeAVX2   func(dst, src *Matrix)
)
