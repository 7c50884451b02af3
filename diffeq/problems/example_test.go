package problems_test

import (
	"context"
	"fmt"
	"log"

	"github.com/probode/probode/diffeq"
	"github.com/probode/probode/diffeq/problems"
)

func Example() {
	p := problems.Robertson()
	sol, err := diffeq.Solve(context.Background(), p.IVP, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("computed %.6f, known %.6f\n", sol.Final().Mean[0], p.End[0])
	// Output: computed 0.017866, known 0.017866
}
