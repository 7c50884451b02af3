package main

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"log"
	"maps"
	"strconv"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	. "github.com/mmcloughlin/avo/reg"
)

// A loop is the Go definition of a kernel on vectors, which the generator compiles.
// It runs over the first parameter, and its body only assigns. The expressions may
// hold arithmetic, the i-th entries of slices, and Abs, Sqrt, Larger and Smaller.
// A named result starts at zero, and is either added to or made Larger.
type loop struct {
	slices map[string]Register
	index  Register
	values map[string]VecVirtual  // of parameters, results and variables
	folds  map[string]func(...Op) // how the lanes of each result combine

	offset int  // of the entries in hand, in bytes
	single bool // whether there is only one
}

// vectorize emits the twin of a function that is one loop.
func vectorize(name string, f *ast.FuncDecl) {
	TEXT(name, NOSPLIT, types.ExprString(f.Type))
	l := &loop{slices: map[string]Register{}, index: GP64(), values: map[string]VecVirtual{}, folds: map[string]func(...Op){}}
	for _, field := range f.Type.Params.List {
		for _, param := range field.Names {
			if types.ExprString(field.Type) == "[]float64" {
				l.slices[param.Name] = Load(Param(param.Name).Base(), GP64())
			} else {
				address, _ := Param(param.Name).Resolve()
				l.values[param.Name] = spread(address.Addr)
			}
		}
	}
	var results []*ast.Ident
	if f.Type.Results != nil {
		results = f.Type.Results.List[0].Names
	}
	var body []ast.Stmt
	for _, statement := range f.Body.List {
		if over, ok := statement.(*ast.RangeStmt); ok {
			body = over.Body.List
		}
	}

	// Several vectors go together, each with sums of its own.
	ways := make([]map[string]VecVirtual, 4/max(1, len(results)))
	for way := range ways {
		ways[way] = maps.Clone(l.values)
		for _, result := range results {
			ways[way][result.Name] = zeros(1)[0]
		}
	}
	remaining := Load(ParamIndex(0).Len(), GP64())
	XORQ(l.index, l.index)
	take := func(entries int) {
		whileAtLeast(remaining, entries, func() {
			for way := range (entries + 3) / 4 {
				l.values, l.offset, l.single = ways[way], 32*way, entries == 1
				for _, statement := range body {
					l.assign(statement.(*ast.AssignStmt))
				}
			}
			ADDQ(U8(entries), l.index)
		})
	}
	if len(ways) > 1 {
		take(4 * len(ways))
	}
	take(4)
	for _, result := range results {
		fold, total := l.folds[result.Name], l.values[result.Name]
		for _, way := range ways[1:] {
			fold(way[result.Name], total, total)
		}
		reduce(fold, total)
	}
	take(1)
	for _, result := range results {
		Store(l.values[result.Name].AsX(), Return(result.Name))
	}
	finish()
}

// entries addresses those of a slice.
func (l *loop) entries(e ast.Expr) Mem {
	return Mem{Base: l.slices[types.ExprString(e.(*ast.IndexExpr).X)], Index: l.index, Scale: 8, Disp: l.offset}
}

func (l *loop) assign(s *ast.AssignStmt) {
	for k, left := range s.Lhs { // one after another, so none may depend on an earlier one
		right, fold := s.Rhs[k], VMAXPD
		if s.Tok == token.ADD_ASSIGN {
			right, fold = &ast.BinaryExpr{X: left, Op: token.ADD, Y: right}, VADDPD
		}
		value := l.evaluate(right)
		switch name := types.ExprString(left); {
		case s.Tok == token.DEFINE:
			l.values[name] = value
		case l.values[name] != nil:
			l.folds[name] = fold
			VMOVAPD(value, l.values[name])
		case l.single:
			VMOVSD(value.AsX(), l.entries(left))
		default:
			VMOVUPD(value, l.entries(left))
		}
	}
}

var arithmetic = map[token.Token]func(...Op){token.ADD: VADDPD, token.SUB: VSUBPD, token.MUL: VMULPD, token.QUO: VDIVPD}

func (l *loop) evaluate(e ast.Expr) VecVirtual {
	v := YMM()
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		if v = l.values[e.Name]; v == nil {
			log.Fatalf("%s is not a parameter or a variable of the loop", e.Name)
		}
	case *ast.BasicLit:
		number, _ := strconv.ParseFloat(e.Value, 64)
		v = spread(constant(F64(number)))
	case *ast.IndexExpr:
		if l.single {
			return spread(l.entries(e))
		}
		return load(l.entries(e))
	case *ast.BinaryExpr:
		if product, ok := e.X.(*ast.BinaryExpr); ok && product.Op == token.MUL && e.Op == token.ADD {
			VMOVAPD(l.evaluate(e.Y), v)
			VFMADD231PD(l.evaluate(product.X), l.evaluate(product.Y), v)
			break
		}
		arithmetic[e.Op](l.evaluate(e.Y), l.evaluate(e.X), v)
	case *ast.CallExpr:
		switch first, name := l.evaluate(e.Args[0]), types.ExprString(e.Fun); name {
		case "math.Abs":
			VANDPD(spread(constant(U64(1<<63-1))), first, v)
		case "math.Sqrt":
			VSQRTPD(first, v)
		case "Larger", "linalg.Larger":
			VMAXPD(l.evaluate(e.Args[1]), first, v)
		case "Smaller", "linalg.Smaller":
			VMINPD(l.evaluate(e.Args[1]), first, v)
		default:
			log.Fatalf("a loop may not call %s", name)
		}
	default:
		log.Fatalf("a loop may not hold %s", types.ExprString(e))
	}
	return v
}

var constants = map[Constant]Mem{}

func constant(c Constant) Mem {
	if _, ok := constants[c]; !ok {
		constants[c] = ConstData(fmt.Sprint("constant", len(constants)), c)
	}
	return constants[c]
}
