package fit

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/measure"
)

// Interval is a range of values. Infinities are allowed.
type Interval struct{ Min, Max float64 }

// Param is one unknown: a rate, an initial value, a lag, a level of noise.
type Param struct {
	Name  string
	Start float64

	// Bounds is nil for none. Equal ends fix the value. Finite bounds also tell
	// Estimate where to look if Start leads nowhere.
	Bounds *Interval

	// Prior is for Sample, which cuts it to the Bounds. Any distribution of
	// package distuv will do. Nil is flat.
	Prior distuv.LogProber
}

// Experiment is a model and the data that it is to explain.
type Experiment struct {
	// Model returns the equation for the given parameters, which it may keep. Its
	// span must hold the times of the data.
	Model func(theta []float64) diffeq.Problem

	// Data holds the measurements. One at the time of a jump is of the state
	// before it. Its StdDev is the level of the Noise in each column.
	Data measure.Data

	// Output, if not nil, writes what each column measures, in the place of
	// Data.Components.
	Output func(out []float64, t float64, y, theta []float64)

	// Noise is the law of the measurements about the model's values.
	Noise Noise

	// StdDevs gives the level of the noise for each value, and Levels gives it for
	// each column from the parameters. Set at most one of these and Data.StdDev.
	// With none the level is unknown, and is shared by all such experiments that
	// have the same Noise.
	StdDevs [][]float64
	Levels  func(theta []float64) []float64
}

// Problem is parameters, and the evidence about them.
type Problem struct {
	Params      []Param
	Experiments []Experiment

	// LogLikelihood, for Sample only, adds to that of the Experiments or stands in
	// their place. It may be the logarithm of an unbiased estimate, made with rng.
	// NaN or -Inf rejects the point.
	LogLikelihood func(theta []float64, rng *rand.Rand) float64

	// Summaries is for Matching and for the ABC and Synthetic likelihoods, which use
	// it in the place of Experiments.
	Summaries *Summaries
}
