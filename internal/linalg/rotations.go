package linalg

// Rotations is an orthogonal matrix Q that acts on rows split as [x | y]. It
// is a product of plane rotations: the j-th turns entry j of x against the
// direction that row j of V gives in y. Unlike Householder's reflections,
// which cost the same, they leave a positive diagonal.
type Rotations struct {
	V            Matrix    // padded
	Coefficients []float64 // CoefficientsPerRotation for each rotation
}

// CoefficientsPerRotation counts α/β, 1/β and 1/(β(α+β)), where a rotation
// takes (α, v) to (β, 0).
const CoefficientsPerRotation = 3

// NewRotations returns room for n rotations that absorb a block of the given
// shape.
func NewRotations(n, rows, cols int) Rotations {
	return Rotations{New(rows, cols), make([]float64, n*CoefficientsPerRotation)}
}

// Absorb finds the Q for which
//
//	[l | V]·Q = [l' | 0]
//
// in the first n rows, n being the number of rotations. There l is lower
// triangular with no negative diagonal entry, and so is l', which overwrites
// it: l'·l'ᵀ = l·lᵀ + V·Vᵀ. Those rows of V are left holding the directions of
// the rotations. Any further rows of l and V are multiplied by Q.
//
// It takes about 2·n²·V.Cols operations.
func (q *Rotations) Absorb(l *Matrix) { absorb(l, &q.V, q.Coefficients) }

// Apply overwrites [x | y] with [x | y]·Q. y is padded.
func (q *Rotations) Apply(x, y *Matrix) { rotate(x, y, &q.V, q.Coefficients, false) }

// Undo overwrites [x | y] with [x | y]·Qᵀ. y is padded.
func (q *Rotations) Undo(x, y *Matrix) { rotate(x, y, &q.V, q.Coefficients, true) }
