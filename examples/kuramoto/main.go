// Kuramoto solves the Kuramoto–Sivashinsky equation u_t = -u·u_x - u_xx - u_xxxx in
// Fourier space. There its stiff linear part is diagonal, and is the rate of the
// prior. The equation is chaotic, so the sample paths part ways.
package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/chart"
	"github.com/probode/probode/prior"
)

const points, modes, end, paths = 200, 99, 150, 15

// A line holds the field on [0, 32π]. The state is the real and imaginary parts of
// the modes from the first on; the mean and the highest mode stay zero.
type line struct {
	fft      *fourier.FFT
	spectrum []complex128
	u        []float64
}

func wavenumber(mode int) float64 { return float64(mode+1) / 16 }

// field returns u, which holds until the next call.
func (l *line) field(state []float64) []float64 {
	clear(l.spectrum)
	for j := range modes {
		l.spectrum[j+1] = complex(state[2*j], state[2*j+1])
	}
	return l.fft.Sequence(l.u, l.spectrum)
}

// transform writes the state of u, with each mode multiplied by a factor.
func (l *line) transform(state, u []float64, factor func(mode int) complex128) {
	l.fft.Coefficients(l.spectrum, u)
	for j := range modes {
		v := l.spectrum[j+1] * factor(j) / points
		state[2*j], state[2*j+1] = real(v), imag(v)
	}
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	l := &line{fourier.NewFFT(points), make([]complex128, points/2+1), make([]float64, points)}
	rates, start := make([]float64, 2*modes), make([]float64, 2*modes)
	for i := range rates {
		rates[i] = math.Pow(wavenumber(i/2), 2) - math.Pow(wavenumber(i/2), 4)
	}
	for i := range l.u {
		sin, cos := math.Sincos(2 * math.Pi * float64(i) / points)
		l.u[i] = cos * (1 + sin)
	}
	l.transform(start, l.u, func(int) complex128 { return 1 })
	problem := diffeq.IVP{Y0: start, T1: end, F: func(dy []float64, _ float64, y []float64) {
		u := l.field(y)
		floats.Mul(u, u)
		l.transform(dy, u, func(j int) complex128 { return complex(0, -wavenumber(j)/2) })
		for i, rate := range rates {
			dy[i] += rate * y[i]
		}
	}}

	const step = 0.0625
	sol, err := diffeq.Solve(ctx, problem, &diffeq.Settings{Prior: prior.IOUP{Order: 2, Rate: mat.NewDiagDense(len(rates), rates)}, Step: step})
	if err != nil {
		return err
	}

	times, source := floats.Span(make([]float64, 2*end+1), 0, end), rand.NewPCG(1, 2)
	layers, atOrigin := []chart.Layer{chart.Axes{Title: "Kuramoto–Sivashinsky: 15 sample paths", X: "t", Y: "u(0, t)"}}, mat.NewDense(paths, len(times), nil)
	for n := range paths {
		sample, err := sol.Sample(times, source)
		if err != nil {
			return err
		}
		for i := range times {
			atOrigin.Set(n, i, l.field(sample.RawRowView(i))[0])
		}
		layers = append(layers, chart.Line{X: times, Y: atOrigin.RawRowView(n)})
	}
	fmt.Println("  t   u(0, t) over the paths")
	for _, t := range []int{10, 30, 60, 90, 120, 150} {
		mean, spread := stat.MeanStdDev(mat.Col(nil, 2*t, atOrigin), nil)
		fmt.Printf("%3d   %8.5f ± %.0e\n", t, mean, spread)
	}
	fmt.Println("The picture is kuramoto.png.")
	_, err = chart.Save("kuramoto.png", layers...)
	return err
}
