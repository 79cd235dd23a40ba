package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/fumehood/fumehood/internal/hosts"
	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/internal/trust"
	"github.com/fumehood/fumehood/scopes"
)

// ceilingPath is where a machine's owner states the most that a run may ask for.
const ceilingPath = "/etc/fumehood/policy.yml"

// LoadCeiling reads the machine's ceiling and returns it with its path. With
// none, both are empty. FUMEHOOD_CEILING counts only where ceilingPath is
// absent, since a workflow can set a variable.
func LoadCeiling(b *trust.Boundary) (Layer, string, error) {
	name := ceilingPath
	if _, err := os.Lstat(name); errors.Is(err, fs.ErrNotExist) {
		if name = os.Getenv("FUMEHOOD_CEILING"); name == "" {
			return nil, "", nil
		}
	}
	name, err := filepath.Abs(name)
	if err != nil {
		return nil, "", err
	}
	if b.Locate(name).Untrusted() {
		return nil, name, fmt.Errorf("the ceiling %s is inside the checkout, where a pull request can change it; keep it elsewhere", name)
	}
	data, err := textfile.Read(name, MaxFileSize)
	if err != nil {
		return nil, name, fmt.Errorf("reading this machine's ceiling: %w; no run starts until the runner's owner mends that", err)
	}
	l, err := parseCeiling(name, data)
	return l, name, err
}

func parseCeiling(name string, data []byte) (Layer, error) {
	l, err := ParseFile(name, data)
	if err != nil {
		return nil, err
	}
	for _, s := range Settings() {
		if v, ok := l[s.Name]; ok {
			if s.bound == nil {
				return nil, fmt.Errorf("%s: this belongs to one run and has no place in a ceiling; remove it", v.describe(s.Name))
			}
			v.base = filepath.Dir(name)
			l[s.Name] = v
		}
	}
	if v, ok := l["allow-exec"]; ok && len(v.items) == 0 {
		return nil, fmt.Errorf("%s: an empty list would let nothing start; name the programs, or remove it", v.describe("allow-exec"))
	}
	_, err = Preview(nil, nil, l)
	return l, err
}

// implied are the bounds that follow from another, unless the ceiling has its own.
var implied = []struct {
	by, name string
	items    []string
}{
	{"allow-host", "unsafe-allow-host", nil},
	{"isolation", "unsafe-without-landlock", []string{"false"}}, // a tier means all of its layers
	{"isolation", "vm-accel", []string{"kvm"}},
	{"isolation", "vm-kernel", nil},
	{"read", "vm-kernel", nil}, // it and its modules enter the guest
}

// A bound holds a setting's items to the ceiling's and returns those that take
// effect. What was asked for beyond the ceiling is an error; a default beyond
// it is lowered. All items are known to be valid.
type bound func(ceiling, items []string, asked bool) ([]string, error)

// fallback makes the ceiling's value no more than a default.
func fallback(ceiling, items []string, asked bool) ([]string, error) {
	if asked {
		return items, nil
	}
	return ceiling, nil
}

// pinned allows the ceiling's value alone.
func pinned(ceiling, items []string, asked bool) ([]string, error) {
	if asked && !slices.Equal(ceiling, items) {
		return nil, errors.New("another value is not allowed")
	}
	return ceiling, nil
}

// added is for lists whose items restrict: the ceiling's always apply.
func added(ceiling, items []string, _ bool) ([]string, error) {
	return slices.Concat(ceiling, items), nil
}

// within is for lists whose items grant: one of the ceiling's must cover each.
func within(covers func(granted, item string) bool) bound {
	return func(ceiling, items []string, asked bool) ([]string, error) {
		var kept []string
		for _, item := range items {
			switch {
			case slices.ContainsFunc(ceiling, func(granted string) bool { return covers(granted, item) }):
				kept = append(kept, item)
			case asked:
				name, _, _ := strings.Cut(item, "=") // a value may be private
				return nil, fmt.Errorf("%q is not allowed", name)
			}
		}
		return kept, nil
	}
}

// allowExecBound differs from within because no list at all allows everything.
func allowExecBound(ceiling, items []string, asked bool) ([]string, error) {
	if !asked {
		return ceiling, nil
	}
	return within(coversExec)(ceiling, items, asked)
}

// ranked is for a choice among values, the strictest first.
func ranked(values ...string) bound {
	return func(ceiling, items []string, asked bool) ([]string, error) {
		if len(items) == 0 || slices.Index(values, canonical(items[0])) <= slices.Index(values, canonical(ceiling[0])) {
			return items, nil
		}
		if asked {
			return nil, fmt.Errorf("%s is more than the %s allowed", items[0], ceiling[0])
		}
		return ceiling, nil
	}
}

// isolationBound makes the ceiling's tier the default, and allows no other
// unless the ceiling leaves the choice open or names the weakest.
func isolationBound(ceiling, items []string, asked bool) ([]string, error) {
	limit, tier := canonical(ceiling[0]), canonical(items[0])
	switch {
	case !asked, tier == "auto" && limit != "landlock":
		return ceiling, nil
	case tier == limit, limit == "landlock", limit == "auto" && tier != "landlock":
		return items, nil
	}
	return nil, fmt.Errorf("%s is not allowed", tier)
}

func atMost[T ~int64](parse func(string) (T, error)) bound {
	return func(ceiling, items []string, asked bool) ([]string, error) {
		if len(items) == 0 {
			return ceiling, nil
		}
		highest, _ := parse(ceiling[0])
		if amount, _ := parse(items[0]); amount <= highest {
			return items, nil
		}
		if asked {
			return nil, fmt.Errorf("%s is more than the %s allowed", items[0], ceiling[0])
		}
		return ceiling, nil
	}
}

func sameText(granted, item string) bool { return granted == item }

func sameWord(granted, item string) bool { return canonical(granted) == canonical(item) }

func coversScope(granted, item string) bool {
	grantedSet, _ := scopes.Parse(granted)
	set, _ := scopes.Parse(item)
	return grantedSet.Covers(set)
}

func coversVariable(granted, item string) bool {
	name, _, _ := strings.Cut(item, "=")
	// A * of the item's is matched only by one of the ceiling's.
	return granted == item || !strings.Contains(granted, "=") && doublestar.MatchUnvalidated(granted, name)
}

// coversExec lets a bare program cover every rule for that program.
func coversExec(granted, item string) bool {
	g, _ := execRule(granted)
	i, _ := execRule(item)
	return slices.Equal(g, i) || len(g) == 1 && g[0] == i[0]
}

func coversPath(granted, item string) bool { return trust.Within(item, granted) }

// coversHostPath judges where the paths lead, so that a link beneath a granted
// directory grants nothing more.
func coversHostPath(granted, item string) bool {
	return trust.Within(trust.Real(item), trust.Real(granted))
}

// coversGlob is cautious, since whether one glob includes another is hard to
// tell in general: a glob is covered by itself, or by DIR/** above it.
func coversGlob(granted, item string) bool {
	granted, _ = treeGlob(granted)
	item, _ = treeGlob(item)
	if !strings.ContainsAny(item, `*?[{\`) {
		return doublestar.MatchUnvalidated(granted, item)
	}
	dir, whole := strings.CutSuffix(granted, "**")
	return granted == item || whole && (dir == "" || strings.HasSuffix(dir, "/")) && strings.HasPrefix(item, dir)
}

func coversHost(granted, item string) bool {
	host, err := hosts.Parse(item)
	return err == nil && hosts.Covers(granted, host)
}
