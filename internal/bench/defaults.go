package main

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/prior"
)

func init() { sections["defaults"] = compareDefaults }

// compareDefaults sets nothing but the tolerances, so it times the smoother and
// the fitted bars too. It compares that with the best linearisation and order for
// the same output, and with the peers' best smoothed solves.
func compareDefaults() {
	header("problem", "error", "defaults", "best settings", "their time", "defaults over best", "peer (estimate)", "ratio")
	var ratios []float64
	rows, unit := peerRows(), yardstick()
	for _, r := range rows {
		if r.output != "final" || r.goal == 0 || !match.MatchString(r.problem) {
			continue
		}
		p := subjects[r.problem]
		all := []contender{reaching(p, diffeq.Settings{}, r.goal)}
		for _, l := range p.linearizations {
			for order := 3; order <= 8; order++ {
				all = append(all, reaching(p, diffeq.Settings{Linearization: l, Prior: prior.IWP{Order: order}}, r.goal))
			}
		}
		all = append([]contender{all[0]}, shortlist(slices.DeleteFunc(all[1:], func(c contender) bool { return c.work == nil }))...)
		for range rounds {
			for i := range all {
				all[i].time(usualBudget / rounds)
			}
		}
		ours, best, peer, ratio := all[0], slices.MinFunc(all, bySpeed), "", ""
		if n := slices.IndexFunc(rows, func(s peerRow) bool { return s.problem == r.problem && s.goal == r.goal && s.output == "smoothed" }); n >= 0 {
			unit = min(unit, yardstick())
			ratios = append(ratios, rows[n].yardsticks*unit/ours.seconds)
			peer, ratio = duration(rows[n].yardsticks*unit), times(ratios[len(ratios)-1])
		}
		row(r.problem, fmt.Sprintf("%.0e", r.goal), duration(ours.seconds), best.name, duration(best.seconds), times(ours.seconds/best.seconds), peer, ratio)
	}
	summarize(ratios)
}

// reaching returns the solve at the loosest tolerance that reaches the goal, if the
// next one does too: one alone may get there by luck.
func reaching(p subject, s diffeq.Settings, goal float64) (found contender) {
	s.MaxSteps = 30_000
	for tolerance := range decades {
		s.RelTol, s.AbsTol = tolerance, tolerance/1000
		reached := math.Inf(1)
		if solution, err := diffeq.Solve(context.Background(), p.problem(), &s); err == nil {
			reached = endError(p.IVP, solution.Final().Mean)
		}
		switch settings := s; {
		case !(reached <= goal):
			found = contender{}
		case found.work != nil:
			return found
		default:
			found = contender{name: "the defaults", work: func() { solveAndRead(p.problem(), &settings) }}
			if s.Prior != nil {
				found.name = fmt.Sprintf("%v(%d)", s.Linearization, s.Prior.Derivatives())
			}
		}
	}
	return found
}
