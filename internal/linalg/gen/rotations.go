package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// maxHeld is the most vector registers that a direction may take up.
const maxHeld = 6

// A direction is a row of V. A short one is held in registers, and the loops
// along it are unrolled; a long one stays in memory.
type direction struct {
	row     Register
	held    []VecVirtual
	vectors Mem
}

// byWidth emits body for each length of direction that fits in registers, and
// once more for all longer ones. The fetch that body gets loads a direction.
func byWidth(body func(fetch func(row Register) direction)) {
	count := field("v", cols)
	ADDQ(U8(3), count)
	SHRQ(U8(2), count)
	vectors := spill(count)
	for n := 1; n <= maxHeld+1; n++ {
		next := newLabel("wider")
		if n <= maxHeld {
			CMPQ(count, U8(n))
			JNE(LabelRef(next))
		}
		body(func(row Register) direction {
			d := direction{row: row, vectors: vectors}
			for i := 0; i < n && n <= maxHeld; i++ {
				d.held = append(d.held, YMM())
				VMOVUPD(Mem{Base: row, Disp: 32 * i}, d.held[i])
			}
			return d
		})
		finish()
		if n <= maxHeld {
			Label(next)
		}
	}
}

// each emits body for every vector of the direction and of another row.
func (d direction) each(row Register, body func(i int, v Register, other Mem)) {
	for i, v := range d.held {
		body(i, v, Mem{Base: row, Disp: 32 * i})
	}
	if d.held != nil {
		return
	}
	remaining, offset := clone(d.vectors), GP64()
	XORQ(offset, offset)
	for _, unroll := range []int{4, 1} {
		whileAtLeast(remaining, unroll, func() {
			for i := range unroll {
				v := YMM()
				VMOVUPD(Mem{Base: d.row, Index: offset, Scale: 1, Disp: 32 * i}, v)
				body(i, v, Mem{Base: row, Index: offset, Scale: 1, Disp: 32 * i})
			}
			ADDQ(U32(32*unroll), offset)
		})
	}
}

// dot returns the direction's product with a row.
func (d direction) dot(row Register) Register {
	sums := []VecVirtual{YMM(), YMM()}[:(len(d.held)+2)/3]
	if d.held == nil {
		sums = zeros(4)
	}
	d.each(row, func(i int, v Register, other Mem) {
		if d.held != nil && i < len(sums) {
			VMULPD(other, v, sums[i])
		} else {
			VFMADD231PD(other, v, sums[i%len(sums)])
		}
	})
	for _, sum := range sums[1:] {
		VADDPD(sum, sums[0], sums[0])
	}
	return reduce(VADDPD, sums[0])
}

// rowSet walks down a column of x and the rows of y.
type rowSet struct {
	x, y, xStride, yStride Register
	count                  Op
}

// turn is the twin of linalg.turn. The odd rows go first and singly, since the next rotation waits for the first.
func (d direction) turn(r rowSet, cosine, inverse, kappa VecVirtual) {
	r.x, r.y, r.count = clone(r.x), clone(r.y), clone(r.count)
	single, fours, done := newLabel("single"), newLabel("fours"), newLabel("turned")
	Label(single)
	if len(d.held) != 1 {
		TESTQ(U32(3), r.count)
		JZ(LabelRef(fours))
	}
	d.turnOne(r, cosine, inverse, kappa)
	DECQ(r.count)
	JNZ(LabelRef(single))
	if len(d.held) == 1 {
		return
	}
	JMP(LabelRef(done))
	Label(fours)
	SHRQ(U8(2), r.count)
	cosine, inverse, kappa = spread(cosine), spread(inverse), spread(kappa)
	repeat(r.count, func() { d.turnFour(r, cosine, inverse, kappa) })
	Label(done)
}

func (d direction) turnOne(r rowSet, cosine, inverse, kappa Register) {
	along, turned, shift := d.dot(r.y), XMM(), YMM()
	VMULSD(Mem{Base: r.x}, cosine, turned)
	VMULSD(Mem{Base: r.x}, inverse, shift.AsX())
	VFMADD231SD(along, kappa, shift.AsX())
	VFMADD231SD(along, inverse, turned)
	VMOVSD(turned, Mem{Base: r.x})
	VBROADCASTSD(shift.AsX(), shift)
	d.each(r.y, func(_ int, v Register, other Mem) { subtract(other, shift, v) })
	ADDQ(r.xStride, r.x)
	ADDQ(r.yStride, r.y)
}

// subtract emits m -= a·b.
func subtract(m Mem, a, b Register) {
	entries := load(m)
	VFNMADD231PD(a, b, entries)
	VMOVUPD(entries, m)
}

// turnFour shares the scalar work, and the loads of the direction, among four rows.
func (d direction) turnFour(r rowSet, cosine, inverse, kappa Register) {
	across := func(body func(row int, v Register, other Mem)) {
		v, upper, lower := clone(d.row), clone(r.y), GP64()
		LEAQ(Mem{Base: r.y, Index: r.yStride, Scale: 2}, lower)
		column := func(i int) {
			entries := load(Mem{Base: v, Disp: 32 * i})
			for row, other := range fourRows(upper, lower, r.yStride) {
				body(row, entries, other.Offset(32*i))
			}
		}
		for i := range d.held {
			column(i)
		}
		if d.held == nil {
			repeat(clone(d.vectors), func() {
				column(0)
				for _, cursor := range []Register{v, upper, lower} {
					ADDQ(U8(32), cursor)
				}
			})
		}
	}
	sums := zeros(4)
	across(func(row int, v Register, other Mem) { VFMADD231PD(other, v, sums[row]) })
	along := sums[1]
	VHADDPD(sums[1], sums[0], sums[0])
	VHADDPD(sums[3], sums[2], sums[2])
	VPERM2F128(U8(0x21), sums[2], sums[0], along)
	VBLENDPD(U8(0b1100), sums[2], sums[0], sums[0])
	VADDPD(sums[0], along, along)

	lower, turned, half, shift := GP64(), YMM(), XMM(), YMM()
	LEAQ(Mem{Base: r.x, Index: r.xStride, Scale: 2}, lower)
	x := fourRows(r.x, lower, r.xStride)
	for i, pair := range []Register{turned.AsX(), half} {
		VMOVSD(x[2*i], pair)
		VMOVHPD(x[2*i+1], pair, pair)
	}
	VINSERTF128(U8(1), half, turned, turned)
	VMULPD(inverse, turned, shift)
	VMULPD(cosine, turned, turned)
	VFMADD231PD(along, kappa, shift)
	VFMADD231PD(along, inverse, turned)
	VEXTRACTF128(U8(1), turned, half)
	for i, pair := range []Register{turned.AsX(), half} {
		VMOVSD(pair, x[2*i])
		VMOVHPD(pair, x[2*i+1])
	}

	for row, lane := range sums {
		VPERMPD(U8(0b01010101*row), shift, lane)
	}
	across(func(row int, v Register, other Mem) { subtract(other, sums[row], v) })
	LEAQ(Mem{Base: r.x, Index: r.xStride, Scale: 4}, r.x)
	LEAQ(Mem{Base: r.y, Index: r.yStride, Scale: 4}, r.y)
}

// fourRows addresses them, given the first and the third.
func fourRows(first, third, stride Register) []Mem {
	return []Mem{{Base: first}, {Base: first, Index: stride, Scale: 1}, {Base: third}, {Base: third, Index: stride, Scale: 1}}
}

const one, negligible, least F64 = 1, 1e-290, 1e-307

func absorb() {
	TEXT("absorbAVX2", NOSPLIT, "func(l, v *struct{}, coefficients *float64, n int)")
	r := rowSet{field("l", data), field("v", data), byteStride("l"), byteStride("v"), spill(field("v", rows))}
	coefficients, n := parameter("coefficients"), spill(parameter("n"))
	byWidth(func(fetch func(Register) direction) {
		repeat(n, func() {
			d := fetch(clone(r.y))
			square, alpha, beta, length := d.dot(d.row), XMM(), XMM(), XMM()
			VMOVSD(Mem{Base: r.x}, alpha)
			VADDSD(constant(least), square, length)
			VFMADD231SD(alpha, alpha, square)

			cosine, inverse, kappa := XMM(), XMM(), XMM()
			VMOVSD(constant(one), cosine)
			VXORPD(inverse, inverse, inverse)
			VXORPD(kappa, kappa, kappa)
			found, last := newLabel("found"), newLabel("last")
			VMOVSD(constant(negligible), beta)
			VUCOMISD(square, beta)
			JA(LabelRef(found))
			// With 1/β = β/β² and κ = (1 - cosine)/|v|², no division waits for the root.
			VSQRTSD(square, square, beta)
			VMOVSD(beta, Mem{Base: r.x})
			VDIVSD(square, cosine, inverse)
			VDIVSD(length, cosine, kappa)
			VMULSD(alpha, inverse, cosine)
			VMULSD(beta, cosine, cosine)
			VMULSD(beta, inverse, inverse)
			VFNMADD213SD(kappa, cosine, kappa)
			Label(found)
			for i, c := range []Register{cosine, inverse, kappa} {
				VMOVSD(c, Mem{Base: coefficients, Disp: 8 * i})
			}
			ADDQ(U8(24), coefficients)

			ADDQ(r.xStride, r.x)
			ADDQ(r.yStride, r.y)
			DECQ(r.count)
			JZ(LabelRef(last))
			d.turn(r, cosine, inverse, kappa)
			Label(last)
			ADDQ(U8(8), r.x)
		})
	})
}

func rotate() {
	TEXT("rotateAVX2", NOSPLIT, "func(x, y, v *struct{}, coefficients *float64, n int, undo bool)")
	r := rowSet{field("x", data), field("y", data), byteStride("x"), byteStride("y"), spill(field("y", rows))}
	v, coefficients, n := field("v", data), parameter("coefficients"), parameter("n")

	// To undo, start each cursor at the last rotation and step it backward.
	undo := parameter("undo")
	cursors := []Register{r.x, coefficients, v}
	steps := make([]Mem, len(cursors))
	for i, size := range []Op{U32(8), U32(24), byteStride("v")} {
		step, forward := clone(size), newLabel("forward")
		TESTQ(undo, undo)
		JZ(LabelRef(forward))
		offset := clone(n)
		DECQ(offset)
		IMULQ(step, offset)
		ADDQ(offset, cursors[i])
		NEGQ(step)
		Label(forward)
		steps[i] = spill(step)
	}
	SHLQ(U8(63), undo)
	signBit, remaining := spill(undo), spill(n)

	byWidth(func(fetch func(Register) direction) {
		repeat(remaining, func() {
			cosine, inverse, kappa, sign := XMM(), XMM(), XMM(), XMM()
			for i, c := range []Register{cosine, inverse, kappa} {
				VMOVSD(Mem{Base: coefficients, Disp: 8 * i}, c)
			}
			VMOVSD(signBit, sign)
			VXORPD(sign, inverse, inverse)
			fetch(v).turn(r, cosine, inverse, kappa)
			for i, cursor := range cursors {
				ADDQ(steps[i], cursor)
			}
		})
	})
}
