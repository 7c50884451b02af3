package diffeq

import (
	"github.com/probode/probode/internal/checked"
	"github.com/probode/probode/internal/driver"
)

func init() {
	checked.Problem = func(problem any, step float64, saveAt []float64) (*driver.Config, error) {
		p, _ := problem.(Problem)
		c := &driver.Config{}
		return c, (&Settings{Step: step, SaveAt: saveAt}).configure(c, p)
	}
}
