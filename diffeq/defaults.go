package diffeq

import (
	"math"

	"github.com/probode/probode/internal/driver"
	"github.com/probode/probode/measure"
	"github.com/probode/probode/prior"
)

// Up to this many components EK1's longer steps make up for its cost, stiff
// problem or not.
const alwaysDense = 4

// choose sets the linearisation and the prior for one pass over the span.
// stiff says that an earlier pass found the problem so.
func (s *Settings) choose(c *driver.Config, stiff bool) {
	d := float64(len(c.Y0))
	c.Linearization, c.StiffCost = s.Linearization, 0
	if c.Linearization == measure.Auto {
		c.Linearization = measure.EK1
		if d > alwaysDense && !stiff {
			c.Linearization, c.StiffCost = measure.IteratedEK0, 2+d*d*d/40
		}
	}
	c.Prior = withOrder(s.Prior, defaultOrder(c))
}

// defaultOrder rises with the digits asked for, as far as stability lets it pay.
func defaultOrder(c *driver.Config) int {
	if c.Grid.Steps > 0 {
		return 3 // stable on the coarse grids that people choose
	}
	digits := -math.Log10(c.Tolerance.Rel)
	order := 2 + 0.55*digits
	if c.Linearization == measure.EK0 {
		order = 1.5 + 0.4*digits
	}
	return int(min(max(math.Round(order), 3), 8))
}

// withOrder gives an order to a prior that leaves it open.
func withOrder(p prior.Process, order int) prior.Process {
	if _, iwp := p.(prior.IWP); p == nil || iwp && p.Derivatives() == 0 {
		return prior.IWP{Order: order}
	}
	return p
}
