// Example sweeps the start of a predator and its prey on Apache Beam.
//
//	go -C diffeq/ensemble/sweep run ./example
//
// Beam's flags, such as -runner, choose where it runs. By default that is Prism,
// inside this process.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/filesystem"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/io/textio"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/x/beamx"
	"gonum.org/v1/gonum/floats"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/chart"
	"github.com/probode/probode/diffeq/ensemble/sweep"
	"github.com/probode/probode/diffeq/problems"
)

var output = flag.String("output", "sweep.json", "where the workers write the summary")

func init() {
	sweep.Register("lotka", sweep.Model{Times: floats.Span(make([]float64, 201), 0, 10), Problem: func(x []float64) diffeq.Problem {
		p := problems.LotkaVolterra().IVP
		p.Y0[0] = x[0]
		return p
	}})
	register.Function1x2(toJSON)
}

func toJSON(s sweep.Summary) (string, error) {
	text, err := json.Marshal(s)
	return string(text), err
}

func main() {
	flag.Parse()
	beam.Init()
	ctx := context.Background()

	var cases []sweep.Case
	for _, prey := range floats.Span(make([]float64, 500), 0.5, 1.5) {
		cases = append(cases, sweep.Case{Params: []float64{prey}})
	}
	pipeline, scope := beam.NewPipelineWithRoot()
	summary := sweep.Combine(scope, sweep.Solve(scope, "lotka", beam.CreateList(scope, cases)))
	textio.Write(scope, *output, beam.ParDo(scope, toJSON, summary))
	if err := beamx.Run(ctx, pipeline); err != nil {
		log.Fatal(err)
	}
	if err := report(ctx); err != nil {
		log.Fatal(err)
	}
}

func report(ctx context.Context) error {
	files, err := filesystem.New(ctx, *output)
	if err != nil {
		return err
	}
	defer files.Close()
	text, err := filesystem.Read(ctx, files, *output)
	if err != nil {
		return err
	}
	var total sweep.Summary
	if err := json.Unmarshal(text, &total); err != nil {
		return err
	}

	var times, means, spreads []float64
	for _, row := range total.Rows {
		times, means, spreads = append(times, row.T), append(means, row.Mean[0]), append(spreads, row.Between[0])
	}
	end := total.Rows[len(total.Rows)-1]
	fmt.Printf("%d starts from 0.5 to 1.5 prey, of which %d failed\n", total.Cases, total.Failed)
	fmt.Printf("prey at t=%g: %.3f ± %.3f between the starts, ± %.1e from the solver\n", end.T, end.Mean[0], end.Between[0], end.Solver[0])
	_, err = chart.Save("sweep.png", chart.Axes{Title: "Prey over 500 starts", X: "t"},
		chart.Line{X: times, Y: means, Name: "mean"}, chart.Line{X: times, Y: spreads, Name: "standard deviation between the starts"})
	fmt.Println("the summary is in", *output, "and its picture in sweep.png")
	return err
}
