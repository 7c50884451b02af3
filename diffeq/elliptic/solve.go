package elliptic

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/filter"
	"github.com/probode/probode/internal/fault"
	"github.com/probode/probode/internal/stream"
)

// Problem is (Kappa·u')' = Source, with u(X0) = U0 and u(X1) = U1. The functions
// may jump. They are called at 64 places strictly inside each element, so a
// feature narrower than that goes unseen: put a node at each jump that you know.
type Problem struct {
	Kappa  func(x float64) float64 // positive
	Source func(x float64) float64 // nil is zero
	X0, X1 float64
	U0, U1 float64
}

// Settings changes how a problem is solved. A zero field, or a nil *Settings,
// leaves the choice to the solver.
type Settings struct {
	// Elements is the number of equal elements, 100 by default. Mesh gives every
	// node instead, X0 and X1 included.
	Elements int
	Mesh     []float64

	// On an element that is the share h of the interval, a bridge is multiplied by
	// Scale·h². If Scale is zero, it is calibrated against a solution on a mesh 64
	// times finer. Bridges vanish at the nodes and cannot describe the error there,
	// so each path then also adds a standard normal multiple of that solution's
	// distance from the mean.
	Scale float64

	Paths int    // 100 by default
	Seed  uint64 // makes every random choice
}

const (
	defaultElements = 100
	defaultPaths    = 100
	mostBytes       = 4 << 30
)

// Solve draws paths of the solution of p. A nil s means the defaults. The errors
// are those of package diffeq.
func Solve(ctx context.Context, p Problem, s *Settings) (*Solution, error) {
	s = cmp.Or(s, &Settings{})
	nodes, err := s.nodes(p)
	if err != nil {
		return nil, err
	}
	m, err := newMesh(ctx, p, nodes)
	if err != nil {
		return nil, err
	}
	sol := &Solution{nodes: nodes, scale: s.Scale}
	if s.Scale == 0 {
		if sol.scale, sol.discrepancy, err = m.calibrate(); err != nil {
			return nil, err
		}
	}
	random := stream.New(0, 0)
	for index := range cmp.Or(s.Paths, defaultPaths) {
		path := Path{of: sol, seed: stream.Derive(s.Seed, index)}
		path.values, err = m.galerkin(func(e int) element {
			if ctx.Err() != nil {
				return element{}
			}
			return m.randomElement(e, path.bridges(random, e))
		})
		if err := cmp.Or(ctx.Err(), err); err != nil {
			return nil, err
		}
		random.Restart(path.seed, -1)
		path.normal = random.NormFloat64()
		sol.paths = append(sol.paths, path)
	}
	return sol, nil
}

// nodes checks the input, and returns the mesh.
func (s *Settings) nodes(p Problem) ([]float64, error) {
	elements := max(cmp.Or(s.Elements, len(s.Mesh)-1), 0)
	if s.Mesh == nil {
		elements = cmp.Or(s.Elements, defaultElements)
	}
	switch bytes := 8 * (float64(elements) + 8) * (4*cells + float64(cmp.Or(s.Paths, defaultPaths))); {
	case p.Kappa == nil:
		return nil, fault.Invalid("Kappa is nil")
	case !(p.X0 < p.X1 && finite(p.X1-p.X0)):
		return nil, fault.Invalid("X0 is %g and X1 is %g: they must be finite and in order", p.X0, p.X1)
	case !finite(p.U0) || !finite(p.U1):
		return nil, fault.Invalid("U0 is %g and U1 is %g", p.U0, p.U1)
	case s.Elements < 0 || s.Paths < 0 || s.Scale < 0 || !finite(s.Scale):
		return nil, fault.Invalid("Elements is %d, Paths is %d and Scale is %g: each must be finite and not negative", s.Elements, s.Paths, s.Scale)
	case s.Elements > 0 && s.Mesh != nil:
		return nil, fault.Invalid("Elements and Mesh both fix the mesh: set one")
	case s.Mesh != nil && (elements == 0 || s.Mesh[0] != p.X0 || math.Abs(s.Mesh[elements]-p.X1) > rounding(p.X0, p.X1)):
		return nil, fault.Invalid("Mesh must begin at X0 (%g) and end at X1 (%g)", p.X0, p.X1)
	case bytes > mostBytes:
		return nil, fault.Invalid("%d elements and their paths need %.3g bytes, over the limit of %.3g", elements, bytes, float64(mostBytes))
	}
	nodes := slices.Clone(s.Mesh)
	if nodes == nil {
		nodes = floats.Span(make([]float64, elements+1), p.X0, p.X1)
	}
	nodes[elements] = p.X1
	for i := range elements {
		if !(nodes[i] < nodes[i+1]) {
			return nil, fault.Invalid("node %d of the Mesh is %g after %g: the nodes must rise", i+1, nodes[i+1], nodes[i])
		}
	}
	return nodes, nil
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

// rounding is how far a place may lie outside the interval, as 10×0.1 may.
func rounding(x0, x1 float64) float64 { return filter.SmallestStep(max(math.Abs(x0), math.Abs(x1))) }
