//go:build !purego

package linalg

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// The assembly checks no bounds, so each wrapper first touches the last entry
// that its kernel will.

func mul(dst, a, b *Matrix, add bool) {
	if !hasAVX2 || dst.Rows == 0 || dst.Cols == 0 || a.Cols == 0 {
		mulPlain(dst, a, b, add)
		return
	}
	_, _, _ = dst.At(dst.Rows-1, dst.Cols-1), a.At(dst.Rows-1, a.Cols-1), b.At(a.Cols-1, dst.Cols-1)
	mulAVX2(dst, a, b, add)
}

func scaleColumns(dst, src *Matrix, factors []float64) {
	if !hasAVX2 {
		scaleColumnsPlain(dst, src, factors)
		return
	}
	last := dst.Rows*dst.Stride - 1
	_, _, _ = dst.Data[last], src.Data[last], factors[dst.Stride-1]
	scaleColumnsAVX2(&dst.Data[0], &src.Data[0], &factors[0], dst.Rows, dst.Stride/perVector)
}

func absorb(l, v *Matrix, coefficients []float64) {
	if !hasAVX2 {
		absorbPlain(l, v, coefficients)
		return
	}
	n, last := len(coefficients)/CoefficientsPerRotation, Pad(v.Cols)-1
	_, _, _ = l.At(v.Rows-1, n-1), v.At(v.Rows-1, last), v.At(n-1, last)
	absorbAVX2(l, v, &coefficients[0], n)
}

func rotate(x, y, v *Matrix, coefficients []float64, undo bool) {
	if !hasAVX2 {
		rotatePlain(x, y, v, coefficients, undo)
		return
	}
	n, last := len(coefficients)/CoefficientsPerRotation, Pad(v.Cols)-1
	_, _, _ = x.At(y.Rows-1, n-1), y.At(y.Rows-1, last), v.At(n-1, last)
	rotateAVX2(x, y, v, &coefficients[0], n, undo)
}

//go:noescape
func mulAVX2(dst, a, b *Matrix, add bool)

//go:noescape
func scaleColumnsAVX2(dst, src, factors *float64, rows, vectors int)

//go:noescape
func absorbAVX2(l, v *Matrix, coefficients *float64, n int)

//go:noescape
func rotateAVX2(x, y, v *Matrix, coefficients *float64, n int, undo bool)

//go:noescape
func mulAddLanesAVX2(dst, a, b *Matrix)

//go:noescape
func absorbLanesAVX2(l, v *Matrix, coefficients *float64)

//go:noescape
func undoLanesAVX2(lastX, y, lastDirection, lastCoefficients *float64, v *Matrix)

//go:noescape
func transposeAVX2(dst, src *Matrix)

//go:noescape
func streamAVX2(dst, src *float64, vectors int)
