package subject

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/fumehood/fumehood/internal/job/carry"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/job/record"
)

// Top returns the root of the operator's checkout, which the tree need not come from.
func (s *Subject) Top(p *plan.Plan) string {
	return strings.TrimSuffix(p.Boundary.Dir, filepath.FromSlash("/"+s.Checkout.Subdir))
}

// takeCarried gives a wrapped step what the job's earlier ones left, and has the
// same done for the next. A review gets none of it: the pull request made it.
func takeCarried(rec *record.Record, p *plan.Plan) (state *carry.State, err error) {
	if p.Mode == plan.Step {
		state, err = carry.Load()
	}
	if state == nil && err == nil && p.Policy.Carry {
		err = p.Policy.Blame("workspace", errors.New(`job is for "shell: fumehood shell {0}" on a runner, which sets RUNNER_TEMP; use overlay`))
	}
	if state == nil || err != nil {
		return nil, err
	}
	for _, value := range state.Masks {
		rec.AddMask(string(value))
	}
	rec.AtExit(func() error {
		values, _ := rec.Masks()
		if len(values) == len(state.Masks) && !p.Policy.Carry {
			return nil
		}
		state.Masks = nil
		for _, value := range values {
			state.Masks = append(state.Masks, []byte(value))
		}
		return state.Save()
	})
	return state, nil
}
