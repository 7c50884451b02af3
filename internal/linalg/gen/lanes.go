package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// An entry of a matrix in lanes is so many vectors, and so many bytes.
const entryVectors, entryBytes = 4, 4 * 32

// eachVector emits body for each vector of an entry. at addresses that vector
// in the entry that a register points to.
func eachVector(body func(i int, at func(Register) Mem)) {
	for i := range entryVectors {
		body(i, func(entry Register) Mem { return Mem{Base: entry, Disp: 32 * i} })
	}
}

// dotLanes sums the products of count entries. Those of a are adjacent.
func dotLanes(a, b Register, bStep, count Op) []VecVirtual {
	sums := zeros(entryVectors)
	a, b = clone(a), clone(b)
	repeat(clone(count), func() {
		eachVector(func(i int, at func(Register) Mem) { VFMADD231PD(at(b), load(at(a)), sums[i]) })
		ADDQ(U32(entryBytes), a)
		ADDQ(bStep, b)
	})
	return sums
}

func mulAddLanes() {
	TEXT("mulAddLanesAVX2", NOSPLIT, "func(dst, a, b *struct{})")
	dstRow, aRow, b := field("dst", data), field("a", data), field("b", data)
	dstStride, aStride, bStride := spill(byteStride("dst")), spill(byteStride("a")), byteStride("b")
	width, inner := spill(field("dst", cols)), spill(field("a", cols))
	repeat(field("dst", rows), func() {
		dst, column := clone(dstRow), clone(b)
		repeat(clone(width), func() {
			sums := dotLanes(aRow, column, bStride, inner)
			eachVector(func(i int, at func(Register) Mem) {
				VADDPD(at(dst), sums[i], sums[i])
				VMOVUPD(sums[i], at(dst))
			})
			ADDQ(U32(entryBytes), dst)
			ADDQ(U32(entryBytes), column)
		})
		ADDQ(dstStride, dstRow)
		ADDQ(aStride, aRow)
	})
	finish()
}

// turnLanes turns one row: the entry x, against a direction in y.
func turnLanes(x, y, direction, coefficients Register, width Op, undo bool) {
	shifts := dotLanes(direction, y, U32(entryBytes), width)
	eachVector(func(i int, at func(Register) Mem) {
		along, pivot, turned := shifts[i], load(at(x)), YMM()
		inverse, fma := load(at(coefficients).Offset(entryBytes)), VFMADD231PD
		if undo {
			fma = VFNMADD231PD
		}
		VMULPD(at(coefficients), pivot, turned)
		fma(along, inverse, turned)
		VMOVUPD(turned, at(x))
		VMULPD(at(coefficients).Offset(2*entryBytes), along, shifts[i])
		fma(pivot, inverse, shifts[i])
	})
	direction, y = clone(direction), clone(y)
	repeat(clone(width), func() {
		eachVector(func(i int, at func(Register) Mem) { subtract(at(y), shifts[i], load(at(direction))) })
		ADDQ(U32(entryBytes), direction)
		ADDQ(U32(entryBytes), y)
	})
}

func absorbLanes() {
	TEXT("absorbLanesAVX2", NOSPLIT, "func(l, v *struct{}, coefficients *float64)")
	pivot, direction, coefficients := field("l", data), field("v", data), parameter("coefficients")
	lStride, vStride, width, below := spill(byteStride("l")), spill(byteStride("v")), spill(field("v", cols)), field("v", rows)
	ones, least := spread(constant(one)), spread(constant(negligible))
	top, done := newLabel("rotation"), newLabel("done")
	Label(top)
	squares := dotLanes(direction, direction, U32(entryBytes), width)
	eachVector(func(i int, at func(Register) Mem) {
		square, alpha, beta, none, inverse, cosine := squares[i], load(at(pivot)), YMM(), YMM(), YMM(), YMM()
		VFMADD231PD(alpha, alpha, square)
		VCMPPD(U8(1), least, square, none) // less than
		VSQRTPD(square, beta)
		VFMADD231PD(alpha, beta, square)
		VDIVPD(beta, ones, inverse)
		VDIVPD(square, ones, square)
		VMULPD(alpha, inverse, cosine)
		VBLENDVPD(none, alpha, beta, beta)
		VBLENDVPD(none, ones, cosine, cosine)
		VANDNPD(inverse, none, inverse)
		VANDNPD(square, none, square)
		VMOVUPD(beta, at(pivot))
		for k, c := range []Register{cosine, inverse, square} {
			VMOVUPD(c, at(coefficients).Offset(k*entryBytes))
		}
	})
	DECQ(below)
	JZ(LabelRef(done))
	x, y := clone(pivot), clone(direction)
	repeat(clone(below), func() {
		ADDQ(lStride, x)
		ADDQ(vStride, y)
		turnLanes(x, y, direction, coefficients, width, false)
	})
	ADDQ(lStride, pivot)
	ADDQ(U32(entryBytes), pivot)
	ADDQ(vStride, direction)
	ADDQ(U32(3*entryBytes), coefficients)
	JMP(LabelRef(top))
	Label(done)
	finish()
}

func undoLanes() {
	TEXT("undoLanesAVX2", NOSPLIT, "func(lastX, y, lastDirection, lastCoefficients *float64, v *struct{})")
	x, y, direction, coefficients := parameter("lastX"), parameter("y"), parameter("lastDirection"), parameter("lastCoefficients")
	vStride, width := byteStride("v"), field("v", cols)
	repeat(field("v", rows), func() {
		turnLanes(x, y, direction, coefficients, width, true)
		SUBQ(U32(entryBytes), x)
		SUBQ(vStride, direction)
		SUBQ(U32(3*entryBytes), coefficients)
	})
	finish()
}

// transpose goes by squares of four, along the rows of src.
func transpose() {
	TEXT("transposeAVX2", NOSPLIT, "func(dst, src *struct{})")
	dstColumn, srcRow, dstStride, srcStride := field("dst", data), field("src", data), byteStride("dst"), byteStride("src")
	width := field("src", cols)
	whileAtLeast(field("src", rows), 4, func() {
		dst, src := clone(dstColumn), clone(srcRow)
		whileAtLeast(clone(width), 4, func() {
			dstThird, srcThird := GP64(), GP64()
			LEAQ(Mem{Base: dst, Index: dstStride, Scale: 2}, dstThird)
			LEAQ(Mem{Base: src, Index: srcStride, Scale: 2}, srcThird)
			to, from := fourRows(dst, dstThird, dstStride), fourRows(src, srcThird, srcStride)
			for half := range 2 {
				pairs, column := []VecVirtual{YMM(), YMM()}, YMM()
				for row, pair := range pairs {
					VMOVUPD(from[row].Offset(16*half), pair.AsX())
					VINSERTF128(U8(1), from[row+2].Offset(16*half), pair, pair)
				}
				VUNPCKLPD(pairs[1], pairs[0], column)
				VMOVUPD(column, to[2*half])
				VUNPCKHPD(pairs[1], pairs[0], column)
				VMOVUPD(column, to[2*half+1])
			}
			ADDQ(U8(32), src)
			LEAQ(Mem{Base: dst, Index: dstStride, Scale: 4}, dst)
		})
		ADDQ(U8(32), dstColumn)
		LEAQ(Mem{Base: srcRow, Index: srcStride, Scale: 4}, srcRow)
	})
	finish()
}

func stream() {
	TEXT("streamAVX2", NOSPLIT, "func(dst, src *float64, vectors int)")
	dst, src := parameter("dst"), parameter("src")
	repeat(parameter("vectors"), func() {
		VMOVNTPD(load(Mem{Base: src}), Mem{Base: dst})
		ADDQ(U8(32), dst)
		ADDQ(U8(32), src)
	})
	SFENCE()
	finish()
}
