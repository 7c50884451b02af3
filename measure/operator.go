package measure

import "gonum.org/v1/gonum/mat"

// Operator is information about the solution besides the equation.
type Operator interface {
	// Conditions returns what the operator asks of the solution from a start on.
	// The solver calls it at T0, and again after each jump, action or reset.
	Conditions(Start) ([]Condition, error)
}

// Start is where a stretch of the solution begins.
type Start struct {
	T        float64
	Y        []float64 // the state: for an equation of second order, y and then y'
	Equation *Equation
}

// A Condition says that a residual is zero, but for Gaussian noise.
type Condition struct {
	// Residual writes Size values. x holds the state, and then as many further
	// Derivatives of y as are asked for.
	Residual    func(dst []float64, t float64, x []float64)
	Size        int
	Derivatives int

	// Jacobian writes the residual's derivative by x to a zeroed matrix. If it
	// is nil, differences serve.
	Jacobian func(dst *mat.Dense, t float64, x []float64)

	// StdDev is the noise of each value; nil is none.
	StdDev []float64

	// If Once is set the condition holds at the time T, on which the solver
	// lands. Otherwise it holds at every grid point.
	Once bool
	T    float64
}
