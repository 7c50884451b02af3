package filter

import "github.com/probode/probode/internal/linalg"

// Layout is the shape of a covariance. The components fall into independent
// Groups. In each, one factor couples a Block of components and serves that
// many Copies of the block, which are columns of the mean. One arithmetic thus
// serves three layouts of d components:
//
//	                Block  Copies  Groups
//	dense             d      1       1
//	Kronecker         1      d       1
//	block-diagonal    1      1       d
type Layout struct {
	Order                 int
	Block, Copies, Groups int

	// Degree is the highest derivative in the equation.
	Degree int

	// FullRank says that the equation does not fix that derivative, being
	// implicit or noisy.
	FullRank bool

	// Coupled says that the prior couples the components of a block.
	Coupled bool
}

// Dim returns the number of components.
func (l *Layout) Dim() int { return l.Block * l.Copies * l.Groups }

// Rows returns the number of rows in a factor.
func (l *Layout) Rows() int { return (l.Order + 1) * l.Block }

// Rank returns the number of sources ξ that remain after an update.
func (l *Layout) Rank() int {
	if l.FullRank {
		return l.Rows()
	}
	return l.Rows() - l.Block
}

// Sources returns the number of sources before an update, (ν, ξ).
func (l *Layout) Sources() int { return l.Block + l.Rank() }

// Rest returns the number of sources η that a step leaves behind.
func (l *Layout) Rest() int { return l.Rank() + l.measured()*l.Block }

// measured returns the number of derivatives that the equation's H acts on,
// not counting the identity on the highest if that is fixed.
func (l *Layout) measured() int {
	if l.FullRank {
		return l.Degree + 1
	}
	return l.Degree
}

// PriorBlock returns the number of components that the prior's matrices span.
func (l *Layout) PriorBlock() int {
	if l.Coupled {
		return l.Block
	}
	return 1
}

// Columns views a group's part of the Nordsieck vector x with the rows of its
// factor, and a column for each copy.
func (l *Layout) Columns(x []float64, group int) linalg.Matrix {
	return linalg.Matrix{Data: x[group:], Rows: l.Rows(), Cols: l.Copies, Stride: l.Copies * l.Groups}
}

// ForPrior views x, which holds the given number of derivatives of some
// components one after another, so that the matrices of the n-th of so many
// priors act on it by a plain product.
func (l *Layout) ForPrior(x []float64, derivatives, n, priors int) linalg.Matrix {
	rows := derivatives * l.PriorBlock()
	stride := len(x) / rows
	return linalg.Matrix{Data: x[n:], Rows: rows, Cols: stride / priors, Stride: stride}
}

// Size returns the number of float64 values in a State.
func (l *Layout) Size() int { return l.offsets().size }

// A State keeps its parts in one slice: the mean, the innovation, the noise,
// and then for each group a triangle, a block and the rotations' coefficients.
type offsets struct {
	innovation, noise, groups int
	block, coefficients       int // within a group
	stride, group, size       int
}

func (l *Layout) offsets() (o offsets) {
	o.innovation = linalg.Pad((l.Order + 1) * l.Dim())
	o.noise = o.innovation + l.Dim()
	o.groups = linalg.Pad(o.noise + l.Block*l.Groups)
	o.stride = linalg.Pad(l.Rest())
	o.block = l.Sources() * o.stride
	o.coefficients = 2 * o.block
	o.group = o.coefficients + linalg.Pad(l.Sources()*linalg.CoefficientsPerRotation)
	o.size = o.groups + l.Groups*o.group
	return o
}
