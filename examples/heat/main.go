// Heat solves u_t = u_xx with uncertainty in space as well as in time.
//
// A solve by the method of lines reports only its error in time, however coarse
// the grid. Here u is a Gaussian process in space, as in Chkrebtii, Campbell,
// Calderhead and Girolami (2016), so its values on the grid leave u_xx uncertain.
// Propagate carries that uncertainty through the solve.
package main

import (
	"context"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/chart"
	"github.com/probode/probode/diffeq/ensemble"
)

const end = 0.25

func main() {
	fmt.Printf("u(½, %g) is %.6f\n", end, math.Exp(-math.Pi*math.Pi*end))
	fmt.Println("points   true error   ± from space   ± from time")
	for _, points := range []int{5, 7, 9} {
		x := floats.Span(make([]float64, points), 0, 1)
		model, cov := discretize(x)
		e, err := ensemble.Propagate(context.Background(), model, make([]float64, points-2), cov, &ensemble.Settings{Workers: -1})
		check(err)
		s, err := e.Spread(end)
		check(err)
		middle := points/2 - 1
		miss := math.Abs(s.Mean[middle] - math.Exp(-math.Pi*math.Pi*end))
		fmt.Printf("%6d   %.1e      %.1e        %.1e\n", points, miss, s.Between[middle], s.Solver[middle])
		if points == 9 {
			draw(e, x[1:points-1])
		}
	}
	fmt.Println("The picture is heat.png.")
}

// discretize returns the equation at the inner points as a function of the error
// in u_xx there, and the covariance of that error for a process of unit size.
func discretize(x []float64) (model func(miss []float64) diffeq.Problem, cov *mat.SymDense) {
	n, inner := len(x)-2, x[1:len(x)-1]
	var precision, weights, unknown mat.Dense
	check(precision.Inverse(gram(0, x, x)))
	check(weights.Solve(gram(0, x, x), gram(2, x, inner)))
	unknown.Mul(gram(2, inner, x), &weights)
	unknown.Sub(gram(4, inner, inner), &unknown)
	for i := range n {
		unknown.Set(i, i, unknown.At(i, i)+1e-9) // more than the subtraction's rounding
	}

	// u is zero at both ends, so their columns drop out.
	byInner, innerPrecision := weights.Slice(1, n+1, 0, n).T(), precision.Slice(1, n+1, 1, n+1)
	start := make([]float64, n)
	for i := range start {
		start[i] = math.Sin(math.Pi * inner[i])
	}
	return func(miss []float64) diffeq.Problem {
		return diffeq.IVP{Y0: start, T1: end, F: func(dy []float64, _ float64, y []float64) {
			u := mat.NewVecDense(n, y)
			size := math.Sqrt(mat.Inner(u, innerPrecision, u) / float64(len(x))) // by maximum likelihood
			mat.NewVecDense(n, dy).MulVec(byInner, u)
			floats.AddScaled(dy, size, miss)
		}}
	}, mat.NewSymDense(n, unknown.RawMatrix().Data)
}

// gram returns an even derivative of the squared-exponential kernel, between two
// sets of points.
func gram(derivative int, rows, columns []float64) *mat.Dense {
	const length = 1.0 / 3 // how smooth u is thought to be; the spread depends on it
	hermite := map[int][3]float64{0: {1}, 2: {-1, 1}, 4: {3, -6, 1}}[derivative]
	m := mat.NewDense(len(rows), len(columns), nil)
	m.Apply(func(i, j int, _ float64) float64 {
		r := (rows[i] - columns[j]) / length
		square := r * r
		return (hermite[0] + square*(hermite[1]+square*hermite[2])) * math.Exp(-square/2) / math.Pow(length, float64(derivative))
	}, m)
	return m
}

func draw(e *ensemble.Ensemble, x []float64) {
	mean, err := chart.Plot(chart.Axes{Title: "The heat equation on 9 points: the mean"}, chart.Field{Of: e, X: x})
	check(err)
	spread, err := chart.Plot(chart.Axes{Title: "Its standard deviation"}, chart.Field{Of: e, X: x, StdDev: true})
	check(err)
	check(chart.Write("heat.png", mean, spread))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
