package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A tile is a run of columns of the product, summed in registers.
type tile struct{ registers, lanes int }

// mul goes across the product in ever narrower tiles, and down all the rows
// within each, so that a wide b is read from memory once.
func mul() {
	TEXT("mulAVX2", NOSPLIT, "func(dst, a, b *struct{}, add bool)")
	dst, a, b := field("dst", data), field("a", data), field("b", data)
	dstStride, aStride, bStride := spill(byteStride("dst")), spill(byteStride("a")), byteStride("b")
	height, inner, width := spill(field("dst", rows)), field("a", cols), field("dst", cols)
	add := Load(Param("add"), GP8())

	// Start b at its last row.
	offset := clone(inner)
	DECQ(offset)
	IMULQ(bStride, offset)
	ADDQ(offset, b)

	for _, t := range []tile{{8, 4}, {4, 4}, {2, 4}, {1, 4}, {1, 2}, {1, 1}} {
		register, move, fma := YMM, VMOVUPD, VFMADD231PD
		switch t.lanes {
		case 2:
			register = XMM
		case 1:
			register, move, fma = XMM, VMOVSD, VFMADD231SD
		}
		whileAtLeast(width, t.registers*t.lanes, func() {
			dstRow, aRow := clone(dst), clone(a)
			repeat(clone(height), func() {
				sums := make([]VecVirtual, t.registers)
				for i := range sums {
					sums[i] = register()
					VXORPD(sums[i], sums[i], sums[i])
				}
				k, bRow := clone(inner), clone(b)
				repeat(k, func() {
					c, skip := YMM(), newLabel("skip")
					if t.registers >= 4 { // most transitions are triangular
						CMPQ(Mem{Base: aRow, Index: k, Scale: 8, Disp: -8}, U8(0))
						JE(LabelRef(skip))
					}
					VBROADCASTSD(Mem{Base: aRow, Index: k, Scale: 8, Disp: -8}, c)
					factor := Register(c)
					if t.lanes < 4 {
						factor = c.AsX()
					}
					for i, sum := range sums {
						fma(Mem{Base: bRow, Disp: 32 * i}, factor, sum)
					}
					Label(skip)
					SUBQ(bStride, bRow)
				})
				store := newLabel("store")
				TESTB(add, add)
				JZ(LabelRef(store))
				for i, sum := range sums {
					old := register()
					move(Mem{Base: dstRow, Disp: 32 * i}, old)
					VADDPD(old, sum, sum)
				}
				Label(store)
				for i, sum := range sums {
					move(sum, Mem{Base: dstRow, Disp: 32 * i})
				}
				ADDQ(dstStride, dstRow)
				ADDQ(aStride, aRow)
			})
			ADDQ(U32(8*t.registers*t.lanes), dst)
			ADDQ(U32(8*t.registers*t.lanes), b)
		})
	}
	finish()
}
