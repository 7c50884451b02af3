package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A tile is a part of the product that is summed in registers: so many for each
// row, of so many lanes.
type tile struct{ rows, registers, lanes int }

// A product is where the tile in hand lies in each matrix.
type product struct {
	dst, a, b, dstStride, aStride Register
	bStride, inner, add           Mem
}

// mul goes across the product in ever narrower tiles, and down all the rows
// within each, so that a wide b is read from memory once.
func mul() {
	TEXT("mulAVX2", NOSPLIT, "func(dst, a, b *struct{}, add bool)")
	add, _ := Param("add").Resolve()
	p := product{field("dst", data), field("a", data), field("b", data), byteStride("dst"), byteStride("a"), spill(byteStride("b")), spill(field("a", cols)), add.Addr}
	height, width := spill(field("dst", rows)), spill(field("dst", cols))

	// Start b at its last row.
	offset := clone(p.inner)
	DECQ(offset)
	IMULQ(p.bStride, offset)
	ADDQ(offset, p.b)

	for _, t := range []tile{{1, 8, 4}, {4, 3, 4}, {4, 2, 4}, {4, 1, 4}, {4, 1, 2}, {4, 1, 1}} {
		whileAtLeast(width, t.registers*t.lanes, func() {
			down, remaining := p, clone(height)
			down.dst, down.a = clone(p.dst), clone(p.a)
			for t := t; t.rows > 0; t.rows /= 2 {
				whileAtLeast(remaining, t.rows, func() { down.sum(t) })
			}
			ADDQ(U32(8*t.registers*t.lanes), p.dst)
			ADDQ(U32(8*t.registers*t.lanes), p.b)
		})
	}
	finish()
}

// sum computes a tile, and moves down to the next.
func (p product) sum(t tile) {
	part, move := VecVirtual.AsY, VMOVUPD
	if t.lanes < 4 {
		part = VecVirtual.AsX
	}
	if t.lanes == 1 {
		move = VMOVSD
	}
	sums, k, a, b, third := zeros(t.rows*t.registers), clone(p.inner), GP64(), clone(p.b), GP64()
	LEAQ(Mem{Base: p.a, Index: k, Scale: 8, Disp: -8}, a)
	if t.rows > 2 {
		LEAQ(Mem{Base: a, Index: p.aStride, Scale: 2}, third)
	}
	repeat(k, func() {
		skip := newLabel("skip")
		if t.registers > 3 { // most transitions are triangular
			CMPQ(Mem{Base: a}, U8(0))
			JE(LabelRef(skip))
		}
		operands := make([]Op, t.registers)
		for i := range operands {
			if operands[i] = (Mem{Base: b, Disp: 32 * i}); t.registers <= 3 {
				held := part(YMM())
				move(operands[i], held)
				operands[i] = held
			}
		}
		for row, entry := range fourRows(a, third, p.aStride)[:t.rows] {
			c := spread(entry)
			for i, operand := range operands {
				VFMADD231PD(operand, part(c), part(sums[row*t.registers+i]))
			}
		}
		Label(skip)
		if SUBQ(U8(8), a); t.rows > 2 {
			SUBQ(U8(8), third)
		}
		SUBQ(p.bStride, b)
	})

	each := func(dst Register, body func(sum Register, at Mem)) {
		for n, sum := range sums {
			if body(part(sum), Mem{Base: dst, Disp: n % t.registers * 32}); (n+1)%t.registers == 0 {
				ADDQ(p.dstStride, dst)
			}
		}
	}
	store := newLabel("store")
	CMPB(p.add, U8(0))
	JE(LabelRef(store))
	each(clone(p.dst), func(sum Register, at Mem) {
		old := part(YMM())
		move(at, old)
		VADDPD(old, sum, sum)
	})
	Label(store)
	each(p.dst, func(sum Register, at Mem) { move(sum, at) })
	LEAQ(Mem{Base: p.a, Index: p.aStride, Scale: uint8(t.rows)}, p.a)
}

func scaleColumns() {
	TEXT("scaleColumnsAVX2", NOSPLIT, "func(dst, src, factors *float64, rows, vectors int)")
	dst, src, factors, vectors := parameter("dst"), parameter("src"), parameter("factors"), parameter("vectors")
	repeat(parameter("rows"), func() {
		factor := clone(factors)
		repeat(clone(vectors), func() {
			v := load(Mem{Base: src})
			VMULPD(Mem{Base: factor}, v, v)
			VMOVUPD(v, Mem{Base: dst})
			for _, cursor := range []Register{dst, src, factor} {
				ADDQ(U8(32), cursor)
			}
		})
	})
	finish()
}
