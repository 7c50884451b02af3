// Gen writes the AVX2 twins of the kernels in ../plain.go and ../lanes.go, and
// compiles those of loops over vectors from their Go source.
package main

import (
	"flag"
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

func main() {
	loops := flag.String("loops", "", "compile the loops of this Go `file`, instead of writing the matrix kernels")
	flag.Parse()
	ConstraintExpr("!purego")
	if *loops != "" {
		twins(*loops)
	} else {
		mul()
		scaleColumns()
		absorb()
		rotate()
		mulAddLanes()
		absorbLanes()
		undoLanes()
		transpose()
		stream()
	}
	Generate()
}

// The offsets of the fields of linalg.Matrix.
const data, rows, cols, stride = 0, 24, 32, 40

func parameter(name string) Register { return Load(Param(name), GP64()) }

// field loads a field of the matrix that a parameter points to.
func field(param string, offset int) GPVirtual {
	r := GP64()
	Load(Param(param), r)
	MOVQ(Mem{Base: r, Disp: offset}, r)
	return r
}

// byteStride loads the distance in bytes between the rows of a matrix.
func byteStride(param string) GPVirtual {
	r := field(param, stride)
	SHLQ(U8(3), r)
	return r
}

func clone(src Op) GPVirtual {
	r := GP64()
	MOVQ(src, r)
	return r
}

// spill moves a register to the stack.
func spill(r Register) Mem {
	slot := AllocLocal(8)
	MOVQ(r, slot)
	return slot
}

var labels int

func newLabel(name string) string {
	labels++
	return fmt.Sprint(name, labels)
}

// repeat emits a loop that counts a positive counter down to zero.
func repeat(counter Op, body func()) {
	top := newLabel("repeat")
	Label(top)
	body()
	DECQ(counter)
	JNZ(LabelRef(top))
}

// whileAtLeast emits a loop that takes step from remaining for as long as it can.
func whileAtLeast(remaining Op, step int, body func()) {
	top, done := newLabel("while"), newLabel("done")
	Label(top)
	CMPQ(remaining, U8(step))
	JL(LabelRef(done))
	body()
	SUBQ(U8(step), remaining)
	JMP(LabelRef(top))
	Label(done)
}

func load(m Mem) VecVirtual {
	v := YMM()
	VMOVUPD(m, v)
	return v
}

// spread puts one value in all the lanes of a vector.
func spread(scalar Op) VecVirtual {
	v := YMM()
	VBROADCASTSD(scalar, v)
	return v
}

func zeros(n int) []VecVirtual {
	sums := make([]VecVirtual, n)
	for i := range sums {
		sums[i] = YMM()
		VXORPD(sums[i], sums[i], sums[i])
	}
	return sums
}

// reduce folds all the lanes of v into the lowest.
func reduce(fold func(...Op), v VecVirtual) Register {
	total, half := v.AsX(), XMM()
	VEXTRACTF128(U8(1), v, half)
	fold(half, total, total)
	VUNPCKHPD(total, total, half)
	fold(half, total, total)
	return total
}

func finish() {
	VZEROUPPER()
	RET()
}
