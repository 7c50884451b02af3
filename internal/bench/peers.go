package main

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/csv"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
	"github.com/probode/probode/filter"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

func init() { sections["peers"] = comparePeers }

//go:embed testdata/peers.csv
var peersCSV string

// A peerRow is the fastest time that ProbNumDiffEq.jl or probdiffeq reached.
type peerRow struct {
	problem, output, solver string
	goal                    float64 // for the error at the end; zero if the steps are fixed
	steps                   int
	yardsticks              float64
}

func peerRows() (rows []peerRow) {
	for _, r := range must(csv.NewReader(strings.NewReader(peersCSV)).ReadAll())[1:] {
		rows = append(rows, peerRow{
			problem: r[0], output: r[1], solver: r[4], goal: must(strconv.ParseFloat(cmp.Or(r[2], "0"), 64)),
			steps: must(strconv.Atoi(cmp.Or(r[5], "0"))), yardsticks: must(strconv.ParseFloat(r[7], 64)),
		})
	}
	return rows
}

// A subject is a problem of the table, and the linearisations worth trying on it.
type subject struct {
	problems.IVP
	linearizations []measure.Linearization
	posed          diffeq.Problem // if not as the IVP
}

func (s subject) problem() diffeq.Problem {
	if s.posed != nil {
		return s.posed
	}
	return s.IVP.IVP
}

var (
	explicit  = []measure.Linearization{measure.EK0, measure.IteratedEK0}
	stiffOnly = []measure.Linearization{measure.EK1}
	subjects  = map[string]subject{
		"lotka":            {IVP: problems.LotkaVolterra(), linearizations: slices.Concat(explicit, stiffOnly)},
		"lotka_fixed":      {IVP: problems.LotkaVolterra()},
		"vdp":              {IVP: problems.VanDerPol(1e5), linearizations: stiffOnly},
		"rober":            {IVP: problems.Robertson(), linearizations: stiffOnly},
		"hires":            {IVP: problems.HIRES(), linearizations: stiffOnly},
		"orego":            {IVP: problems.Oregonator(), linearizations: stiffOnly},
		"pleiades":         {IVP: problems.Pleiades(), linearizations: explicit},
		"pleiades2":        {IVP: problems.Pleiades(), linearizations: explicit, posed: problems.PleiadesSecondOrder()},
		"lorenz96_d1000":   {IVP: problems.Lorenz96(1000)},
		"lorenz96_d100000": {IVP: problems.Lorenz96(100_000)},
	}
)

// A contender is one way to do what a row asks.
type contender struct {
	name    string
	work    func()
	seconds float64
}

// time runs the work for the budget, and keeps the best time so far.
func (c *contender) time(budget time.Duration) {
	if c.work != nil {
		c.seconds = min(cmp.Or(c.seconds, math.Inf(1)), fastest(budget, c.work))
	}
}

func bySpeed(a, b contender) int { return cmp.Compare(a.seconds, b.seconds) }

// otherRows do the rows that are not solves, by their output column.
var otherRows = map[string]func() contender{}

// rounds spreads the timings of a row over the whole run, since a shared machine
// can be slow for seconds on end.
const rounds = 4

func comparePeers() {
	type entry struct {
		peerRow
		ours     []contender
		baseline contender
	}
	var entries []entry
	for _, r := range peerRows() {
		if p := subjects[r.problem]; match.MatchString(r.problem + " " + r.output) {
			entries = append(entries, entry{r, shortlist(r.contenders(p)), r.baseline(p)})
		}
	}
	unit := math.Inf(1)
	for range rounds {
		for n := range entries {
			for i := range entries[n].ours {
				entries[n].ours[i].time(usualBudget / rounds)
			}
			entries[n].baseline.time(usualBudget / rounds)
		}
		unit = min(unit, yardstick())
	}

	header("problem", "output", "error", "probode's solver", "probode", "peer (estimate)", "ratio", "Dormand–Prince")
	var ratios []float64
	for _, e := range entries {
		goal, baseline := "", ""
		if e.goal > 0 {
			goal = fmt.Sprintf("%.0e", e.goal)
		}
		if e.baseline.work != nil {
			baseline = duration(e.baseline.seconds)
		}
		if len(e.ours) == 0 {
			row(e.problem, e.output, goal, "not reached", "", "", "", baseline)
			continue
		}
		ours, peer := slices.MinFunc(e.ours, bySpeed), e.yardsticks*unit
		ratios = append(ratios, peer/ours.seconds)
		row(e.problem, e.output, goal, ours.name, duration(ours.seconds), duration(peer), times(peer/ours.seconds), baseline)
	}
	summarize(ratios)
}

func summarize(ratios []float64) {
	if len(ratios) > 0 {
		fmt.Printf("\nGeometric mean %s, worst row %s, over %d rows.\n", times(stat.GeometricMean(ratios, nil)), times(slices.Min(ratios)), len(ratios))
	}
}

// shortlist times all contenders briefly, and returns the most promising.
func shortlist(all []contender) []contender {
	for i := range all {
		all[i].time(0)
	}
	slices.SortFunc(all, bySpeed)
	return all[:min(4, len(all))]
}

// contenders returns the solver that the row names or, if it gives an error to
// reach, each linearisation and order at the loosest tolerance that reaches it.
func (r peerRow) contenders(p subject) (all []contender) {
	if other := otherRows[r.output]; other != nil {
		return []contender{other()}
	}
	if p.F == nil {
		return nil
	}
	for l := measure.EK0; r.goal == 0 && !strings.HasPrefix(l.String(), "Linearization"); l++ {
		if order, found := strings.CutPrefix(r.solver, l.String()+"("); found {
			c, _ := r.contender(p, diffeq.Settings{
				Linearization: l, Prior: prior.IWP{Order: must(strconv.Atoi(strings.TrimSuffix(order, ")")))}, Step: p.T1 / float64(r.steps),
			})
			return []contender{c}
		}
	}
	for _, l := range p.linearizations {
		for order := 3; order <= 8; order++ {
			for tolerance := range decades {
				c, reached := r.contender(p, diffeq.Settings{
					Linearization: l, Prior: prior.IWP{Order: order}, RelTol: tolerance, AbsTol: tolerance / 1000, MaxSteps: 30_000,
				})
				if reached <= r.goal {
					all = append(all, c)
					break
				}
			}
		}
	}
	return all
}

func decades(yield func(float64) bool) {
	for digits := 1; digits <= 13 && yield(math.Pow10(-digits)); digits++ {
	}
}

// contender returns the like-for-like call, and the error that it reaches.
func (r peerRow) contender(p subject, s diffeq.Settings) (contender, float64) {
	s.RawPosterior = true
	if r.output == "final" {
		s.Inference, s.SaveAt = filter.EKF{}, []float64{p.T1}
	}
	solution, err := diffeq.Solve(context.Background(), p.problem(), &s)
	if err != nil {
		return contender{}, math.Inf(1)
	}
	return contender{
		name: fmt.Sprintf("%v(%d), %d steps", s.Linearization, s.Prior.Derivatives(), solution.Stats().Steps),
		work: func() { solveAndRead(p.problem(), &s) },
	}, endError(p.IVP, solution.Final().Mean)
}

// solveAndRead solves, and reads every mean and standard deviation that is kept.
func solveAndRead(p diffeq.Problem, s *diffeq.Settings) {
	for range must(diffeq.Solve(context.Background(), p, s)).Points() {
	}
}

// endError returns the root mean square error of y as the value at the end.
func endError(p problems.IVP, y []float64) float64 {
	if p.End == nil {
		return math.NaN()
	}
	return floats.Distance(y, p.End, 2) / math.Sqrt(float64(len(y)))
}

// baseline returns Dormand and Prince's method on a non-stiff row.
func (r peerRow) baseline(p subject) contender {
	if p.F == nil || slices.Equal(p.linearizations, stiffOnly) {
		return contender{}
	}
	for tolerance := range decades {
		step := 0.0
		if r.goal == 0 {
			step = p.T1 / float64(r.steps)
		}
		work := func() []float64 { return dormandPrince(p.IVP.IVP, tolerance, tolerance/1000, step) }
		if r.goal == 0 || endError(p.IVP, work()) <= r.goal {
			return contender{work: func() { work() }}
		}
	}
	return contender{}
}
