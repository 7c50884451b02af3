package main

import (
	"context"
	"fmt"

	"github.com/probode/probode/diffeq"
)

func init() { sections["defaults"] = compareDefaults }

// compareDefaults sets nothing but the tolerances, so it times the fitted bars
// too, against the peers' best hand-picked smoothed solves.
func compareDefaults() {
	header("problem", "error", "RelTol", "probode", "peer (estimate)", "ratio")
	var ratios []float64
	for _, r := range peerRows() {
		p := subjects[r.problem]
		if r.output != "smoothed" || r.goal == 0 || !match.MatchString(r.problem) {
			continue
		}
		for tolerance := range decades {
			s := &diffeq.Settings{RelTol: tolerance, AbsTol: tolerance / 1000}
			solution, err := diffeq.Solve(context.Background(), p.problem(), s)
			if err != nil || endError(p.IVP, solution.Final().Mean) > r.goal {
				continue
			}
			ours, peer := fastest(usualBudget, func() { solveAndRead(p.problem(), s) }), r.yardsticks*yardstick()
			ratios = append(ratios, peer/ours)
			row(r.problem, fmt.Sprintf("%.0e", r.goal), fmt.Sprintf("%.0e", tolerance), duration(ours), duration(peer), times(peer/ours))
			break
		}
	}
	summarize(ratios)
}
