package tree

import (
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/fumehood/fumehood/runner/internal/limits"
	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// Guard finds forbidden changes from inside a sandbox, where the tree's
// links lead to what the command would read.
type Guard struct {
	*aliases
	layers *Layers // nil without an overlay
}

// NewGuard notes where the links lead before the command starts.
func NewGuard(p *wire.Plan, l *Layers) (*Guard, error) {
	tree, err := os.OpenRoot(p.Paths.Workspace)
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	inside := tree.Readlink
	if l != nil {
		inside = l.readlink
	}
	// What an earlier sandbox left in a shared HOME or a cache can still change.
	outside := func(file string) (string, error) {
		if osutil.WithinAny(file, p.Shared) && !slices.Contains(p.Shared, file) {
			return "", fs.ErrNotExist
		}
		return os.Readlink(file)
	}
	g := &Guard{newAliases(p.Paths.Workspace, inside, p.Links, p.Writable, outside), l}
	g.keepFillable(p.Changeable())
	return g, nil
}

// Check looks for a forbidden change to a file, or to the way there.
func (g *Guard) Check(file string) (wire.Violation, bool) {
	if (g.layers == nil && len(g.dangling) == 0) || !osutil.Within(file, g.workspace) {
		return wire.Violation{}, false
	}
	files := []string{file}
	if len(g.dangling)+len(g.leadingTo) > 0 {
		way := osutil.Follow(file, os.Readlink)
		files = append(slices.AppendSeq(files, maps.Keys(way.Links)), way.End)
	}
	for _, file := range files {
		name, inside := g.nameOf(file)
		if !inside {
			continue
		}
		if change, ok := g.layers.changeAt(name); ok {
			if v, ok := g.layers.judge(change); ok {
				return v, true
			}
			if v, ok := g.changedWith(change.Path, false); ok {
				return v, true
			}
		}
		if v, ok := g.changedWithBase(name); ok {
			return v, true
		}
		if v, ok := g.filled(name); ok {
			return v, true
		}
	}
	return wire.Violation{}, false
}

// changedWithBase finds a link that changes with a file of the frozen layer.
func (g *Guard) changedWithBase(name string) (wire.Violation, bool) {
	if len(g.leadingTo[name]) == 0 || !g.layers.changedInBase(name) {
		return wire.Violation{}, false
	}
	return g.changedWith(name, false)
}

// Watch returns when a dangling link gets a target, or at once if none can.
// Unlike a change to a file of the tree, that leaves no trace once it is undone.
func (g *Guard) Watch() (found []wire.Violation) {
	if len(g.dangling) > 0 {
		limits.Poll(func() bool { found = g.allFilled(); return len(found) > 0 })
	}
	return found
}

// ChangedLinks lists the links that have changed without leave.
func (g *Guard) ChangedLinks() ([]wire.Violation, error) {
	found := g.allFilled()
	if g.layers == nil || len(g.leadingTo) == 0 {
		return found, nil
	}
	for name := range g.leadingTo {
		if v, ok := g.changedWithBase(name); ok {
			found = append(found, v)
		}
	}
	changes, err := g.layers.Changes(false)
	for _, change := range changes {
		if _, forbidden := g.layers.judge(change); !forbidden {
			if v, ok := g.changedWith(change.Path, false); ok {
				found = append(found, v)
			}
		}
	}
	return found, err
}
