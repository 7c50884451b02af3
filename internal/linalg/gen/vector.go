package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// along emits body for each vector of the n values, a positive multiple of eight.
// It is given the operand of a pointer parameter, and which of two sums to use.
func along(pointers []string, body func(operand func(param string) Mem, turn int)) {
	bases := map[string]Register{}
	for _, name := range pointers {
		bases[name] = Load(Param(name), GP64())
	}
	n, index := Load(Param("n"), GP64()), GP64()
	XORQ(index, index)
	whileAtLeast(n, 8, func() {
		for turn := range 2 {
			body(func(name string) Mem { return Mem{Base: bases[name], Index: index, Scale: 8, Disp: 32 * turn} }, turn)
		}
		ADDQ(U8(8), index)
	})
}

func broadcast(param string) VecVirtual {
	v := YMM()
	address, _ := Param(param).Resolve()
	VBROADCASTSD(address.Addr, v)
	return v
}

func load(m Mem) VecVirtual {
	v := YMM()
	VMOVUPD(m, v)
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

func finish(fold func(...Op), sums []VecVirtual) {
	if fold != nil {
		fold(sums[1], sums[0], sums[0])
		result := reduce(fold, sums[0])
		VZEROUPPER()
		Store(result, ReturnIndex(0))
	} else {
		VZEROUPPER()
	}
	RET()
}

func vectors() {
	TEXT("fillAVX2", NOSPLIT, "func(dst *float64, v float64, n int)")
	v := broadcast("v")
	along([]string{"dst"}, func(at func(string) Mem, _ int) { VMOVUPD(v, at("dst")) })
	finish(nil, nil)

	TEXT("scaleAVX2", NOSPLIT, "func(dst *float64, c float64, x *float64, n int)")
	c := broadcast("c")
	along([]string{"dst", "x"}, func(at func(string) Mem, _ int) {
		product := YMM()
		VMULPD(at("x"), c, product)
		VMOVUPD(product, at("dst"))
	})
	finish(nil, nil)

	TEXT("combineAVX2", NOSPLIT, "func(dst *float64, a float64, x *float64, b float64, y *float64, n int)")
	a, b := broadcast("a"), broadcast("b")
	along([]string{"dst", "x", "y"}, func(at func(string) Mem, _ int) {
		sum := YMM()
		VMULPD(at("y"), b, sum)
		VFMADD231PD(at("x"), a, sum)
		VMOVUPD(sum, at("dst"))
	})
	finish(nil, nil)

	// x-x is NaN unless x is finite.
	TEXT("spoilageAVX2", NOSPLIT, "func(x *float64, n int) float64")
	sums := zeros(2)
	along([]string{"x"}, func(at func(string) Mem, turn int) {
		x := load(at("x"))
		VSUBPD(x, x, x)
		VORPD(x, sums[turn], sums[turn])
	})
	finish(VORPD, sums)

	TEXT("ratiosAVX2", NOSPLIT, "func(x, y *float64, n int) float64")
	sums = zeros(2)
	along([]string{"x", "y"}, func(at func(string) Mem, turn int) {
		ratio := load(at("x"))
		VDIVPD(at("y"), ratio, ratio)
		VFMADD231PD(ratio, ratio, sums[turn])
	})
	finish(VADDPD, sums)

	magnitude := ConstData("magnitude", U64(1<<63-1))
	TEXT("weighAVX2", NOSPLIT, "func(dst, abs *float64, rel float64, x, y *float64, n int) float64")
	rel, mask := broadcast("rel"), YMM()
	VBROADCASTSD(magnitude, mask)
	sums = zeros(2)
	along([]string{"dst", "abs", "x", "y"}, func(at func(string) Mem, turn int) {
		x, y := YMM(), YMM()
		VANDPD(at("x"), mask, x)
		VANDPD(at("y"), mask, y)
		VMAXPD(y, x, x)
		VFMADD213PD(at("abs"), rel, x)
		VMOVUPD(x, at("dst"))
		VMAXPD(x, sums[turn], sums[turn])
	})
	finish(VMAXPD, sums)
}
