package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/runner"
)

const withoutLandlock = "unsafe-without-landlock"

// Explain adds the ways out to an error that says that no sandbox could be
// built for a run with this policy. It returns any other error as it is.
func Explain(ctx context.Context, p *policy.Policy, err error) error {
	if _, ok := errors.AsType[*runner.SetupError](err); !ok {
		return err
	}
	if runner.Isolation(p.Isolation) == runner.VM { // its errors have their remedies, and a weaker tier is none
		return fmt.Errorf("%w, so nothing was run", err)
	}
	return fmt.Errorf("%w, so nothing was run. %s", err, newExaminer(ctx, p).waysOut())
}

// CheckDemo returns the demo's policy or, if no sandbox can be built with it,
// an error with the flags that would help.
func CheckDemo(ctx context.Context, given policy.Layer) (*policy.Policy, error) {
	p, _, err := load(given)
	if err != nil {
		return nil, err
	}
	e := newExaminer(ctx, p)
	e.spell = func(name, value string) string { return strings.TrimSuffix("add --"+name+" "+value, " true") }
	if e.tier() == "" {
		return nil, fmt.Errorf("the demo needs a sandbox, and none can be built here as things are. %s", e.waysOut())
	}
	return p, nil
}

// examiner tries tiers, each once, and reasons from how that went.
type examiner struct {
	policy  *policy.Policy
	host    host
	probe   func(trial) error
	results map[trial]error
	// spell writes a setting as the reader would give it.
	spell func(name, value string) string
}

func newExaminer(ctx context.Context, p *policy.Policy) *examiner {
	return &examiner{
		policy: p, host: thisHost(), results: map[trial]error{},
		probe: func(t trial) error { return t.run(ctx) },
		spell: func(name, value string) string { return "set " + name + ": " + value },
	}
}

func (e *examiner) try(t trial) error {
	t.withoutLandlock = t.withoutLandlock && e.host.abi < 2 && t.tier != runner.Landlock // otherwise it changes nothing
	err, tried := e.results[t]
	if !tried {
		err = e.probe(t)
		e.results[t] = err
	}
	return err
}

// asRun is the trial that a run with the policy makes of a tier.
func (e *examiner) asRun(tier runner.Isolation) trial {
	t := trial{tier: tier, withoutLandlock: e.policy.UnsafeWithoutLandlock}
	if tier == runner.VM {
		t.vm = VM(e.policy)
	}
	return t
}

func (e *examiner) withOverlay(tier runner.Isolation) trial {
	t := e.asRun(tier)
	t.overlay = true
	return t
}

func (e *examiner) overlay() bool { return e.policy.Workspace == policy.WorkspaceOverlay }

// isAsked reports whether a run with the policy would try the tier.
func (e *examiner) isAsked(tier runner.Isolation) bool {
	asked := runner.Isolation(e.policy.Isolation)
	return asked == tier || asked == runner.Auto && (tier == runner.Namespaces || tier == runner.Sudo)
}

// tier returns the one that a run would get, or "" if it would stop.
func (e *examiner) tier() runner.Isolation {
	for _, tier := range append([]runner.Isolation{runner.VM}, tiers...) {
		if e.isAsked(tier) && e.try(e.asRun(tier)) == nil {
			return tier
		}
	}
	return ""
}

// fixes lists all that must change on this machine for a tier to work. It
// reports false if nothing that the user could do would be enough.
func (e *examiner) fixes(tier runner.Isolation) (fixes []string, possible bool) {
	// Leaving Landlock out shows whether anything else is in the way.
	blocked := e.try(trial{tier: tier, withoutLandlock: true}) != nil
	switch {
	case blocked && tier == runner.Namespaces:
		fixes = e.host.namespacesFixes()
	case blocked && tier == runner.Sudo && e.host.sudoCouldHelp():
		fixes = []string{"give this user passwordless sudo"}
	case blocked && tier == runner.Landlock && e.host.abi >= 4 && e.host.filtered():
		fixes = []string{"let the seccomp filter around this process allow ptrace and seccomp"}
	case blocked && (tier == runner.Sudo || e.host.abi >= 4):
		return nil, false
	}
	if fix := e.host.landlockFix(tier); fix != "" && (tier == runner.Landlock || !e.policy.UnsafeWithoutLandlock) {
		if tier != runner.Landlock && e.policy.Allows(withoutLandlock, "true") {
			fix += " (or, weaker, " + e.spell(withoutLandlock, "true") + ")"
		}
		fixes = append(fixes, fix)
	}
	return fixes, true
}

// remedy says how a run could get the tier, or "" if that is no way out.
func (e *examiner) remedy(tier runner.Isolation) string {
	if !e.policy.Allows("isolation", string(tier)) || !e.isWorthNaming(tier) {
		return ""
	}
	fixes, possible := e.fixes(tier)
	if !possible {
		return ""
	}
	if tier == runner.Landlock && (e.overlay() || len(e.policy.Scratch) > 0) {
		fixes = append(fixes, "do without the overlay and scratch")
	}
	if !e.isAsked(tier) {
		choice := e.spell("isolation", string(tier))
		if tier == runner.Landlock {
			choice += ", which is weaker"
		}
		fixes = append(fixes, choice)
	}
	return strings.Join(fixes, ", and ")
}

// waysOut is a sentence for a run that got no sandbox.
func (e *examiner) waysOut() string {
	if tier := e.tier(); tier != "" { // so the fault lies in what this run asks of it
		if e.overlay() && e.try(e.withOverlay(tier)) != nil {
			return "Way out: " + e.overlayRemedy(tier)
		}
		return "A plain sandbox works here, so look for the cause in this run's settings and files"
	}
	if e.isAsked(runner.VM) {
		return e.try(e.asRun(runner.VM)).Error()
	}
	var ways []string
	for _, tier := range tiers {
		ways = append(ways, e.remedy(tier))
	}
	switch ways = slices.DeleteFunc(ways, func(way string) bool { return way == "" }); len(ways) {
	case 0:
		return "No tier that this machine's ceiling allows can work here"
	case 1:
		return "Way out: " + ways[0]
	}
	return "Ways out: " + strings.Join(ways, "; or ")
}

// isWorthNaming leaves out a tier that is no easier to get than a better one.
func (e *examiner) isWorthNaming(tier runner.Isolation) bool {
	if tier == runner.Namespaces || e.policy.Isolation == string(tier) {
		return true
	}
	blocked := e.try(trial{tier: runner.Namespaces, withoutLandlock: true}) != nil || !e.policy.Allows("isolation", string(runner.Namespaces))
	return blocked && (tier == runner.Landlock || !e.host.root)
}

func (e *examiner) overlayRemedy(tier runner.Isolation) string {
	remedy := "do without the overlay; scratch makes single directories writable"
	if tier == runner.Namespaces && e.policy.Allows("isolation", string(runner.Sudo)) && e.host.sudoCouldHelp() && e.try(e.withOverlay(runner.Sudo)) == nil {
		remedy = e.spell("isolation", "sudo") + "; or " + remedy
	}
	return remedy
}
