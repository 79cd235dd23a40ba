package doctor

import (
	"errors"

	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/runner"
)

// VM returns the machine that a policy asks for.
func VM(p *policy.Policy) runner.VMConfig {
	return runner.VMConfig{Kernel: p.VMKernel, Emulate: p.VMAccel == policy.VMEmulated}
}

// addVM checks each thing that the tier needs, and then boots a guest.
func (r *Report) addVM(e *examiner) {
	var missing error
	for _, need := range VM(e.policy).Needs() {
		if !r.add(need.Name, need.Found, need.Err, "") {
			missing = errors.New("it needs what is missing above")
		}
	}
	if missing == nil {
		missing = e.try(e.asRun(runner.VM))
	}
	r.add(string(runner.VM), "works", missing, "")
}
