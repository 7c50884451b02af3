//go:build !amd64 || purego

package linalg

func mul(dst, a, b *Matrix, add bool) { mulPlain(dst, a, b, add) }

func absorb(l, v *Matrix, coefficients []float64) { absorbPlain(l, v, coefficients) }

func rotate(x, y, v *Matrix, coefficients []float64, undo bool) {
	rotatePlain(x, y, v, coefficients, undo)
}

func vectorized(int) int { return 0 }

// With nothing vectorized, these are never called.
var (
	mulAddLanesAVX2 func(dst, a, b *Matrix)
	absorbLanesAVX2 func(l, v *Matrix, coefficients *float64)
	undoLanesAVX2   func(lastX, y, lastDirection, lastCoefficients *float64, v *Matrix)
	transposeAVX2   func(dst, src *Matrix)

	fillAVX2     func(*float64, float64, int)
	scaleAVX2    func(*float64, float64, *float64, int)
	combineAVX2  func(*float64, float64, *float64, float64, *float64, int)
	spoilageAVX2 func(*float64, int) float64
	ratiosAVX2   func(*float64, *float64, int) float64
	weighAVX2    func(*float64, *float64, float64, *float64, *float64, int) float64
)
