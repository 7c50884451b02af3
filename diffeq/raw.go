package diffeq

import (
	"context"

	"github.com/probode/probode/internal/driver"
	"github.com/probode/probode/internal/raw"
)

func init() {
	raw.Describe = func(problem any) (*driver.Config, error) {
		p, _ := problem.(Problem)
		c := &driver.Config{}
		return c, new(Settings).configure(c, p)
	}
	raw.Solve = func(ctx context.Context, problem, settings any, adjust func(*driver.Config)) (*raw.Pass, error) {
		p, _ := problem.(Problem)
		return settings.(*Settings).rawPass(ctx, p, adjust)
	}
}

func (s *Settings) rawPass(ctx context.Context, p Problem, adjust func(*driver.Config)) (*raw.Pass, error) {
	if whole, ok := p.(wholeProblem); ok {
		solution, err := whole.solve(ctx, s)
		if err != nil {
			return nil, err
		}
		return &raw.Pass{Fit: solution.fit}, nil
	}
	c := &driver.Config{}
	if err := s.configure(c, p); err != nil {
		return nil, err
	}
	adjust(c)
	solution, err := (&solver{settings: s, config: c}).pass(ctx)
	if err != nil {
		return nil, err
	}
	return &raw.Pass{Fit: solution.fit, Config: c}, nil
}
