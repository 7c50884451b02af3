// Quickstart solves an epidemic model and prints the solution with its error bars.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/probode/probode/diffeq"
)

func main() {
	// The shares of a population that are susceptible, infected and recovered.
	sir := func(dy []float64, _ float64, y []float64) {
		infections, recoveries := 0.5*y[0]*y[1], 0.1*y[1]
		dy[0], dy[1], dy[2] = -infections, infections-recoveries, recoveries
	}
	problem := diffeq.IVP{F: sir, Y0: []float64{0.999, 0.001, 0}, T1: 80}

	sol, err := diffeq.Solve(context.Background(), problem, nil)
	if err != nil {
		log.Fatal(err)
	}

	fmt.Println("day   infected ± the solver's own error (one standard deviation)")
	for day := 0.0; day <= 80; day += 10 {
		p, err := sol.At(day)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%3.0f   %.10f ± %.1e\n", day, p.Mean[1], p.StdDev[1])
	}
	fmt.Printf("%d steps\n", sol.Stats().Steps)
}
