package runner

import (
	"maps"
	"os"
	"path"
	"slices"
	"time"
)

// treeGuard finds forbidden changes from inside a sandbox, where the tree's
// links lead to what the command would read.
type treeGuard struct {
	*aliases
	layers *layers // nil without an overlay
}

// changeable lists the directories whose content can change during a run.
func (p *plan) changeable() []string {
	dirs := []string{p.Paths.Home, p.Paths.Temp}
	if p.OutboxSize > 0 {
		dirs = append(dirs, p.Paths.Outbox)
	}
	if p.State == "" {
		dirs = append(dirs, "/dev/shm", "/var/tmp")
	}
	if p.Overlay {
		dirs = append(dirs, p.Paths.Workspace)
	}
	for _, dir := range p.Scratch {
		dirs = append(dirs, path.Join(p.Paths.Workspace, dir))
	}
	return dirs
}

func newTreeGuard(p *plan, l *layers) (*treeGuard, error) {
	tree, err := os.OpenRoot(p.Paths.Workspace)
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	if l != nil {
		tree = l.lower
	}
	g := &treeGuard{newAliases(p.Paths.Workspace, tree, p.Links, p.Writable, os.Readlink), l}
	g.keepFillable(p.changeable())
	return g, nil
}

// check looks for a forbidden change to a file, or to the way there.
func (g *treeGuard) check(file string) (Violation, bool) {
	if (g.layers == nil && len(g.dangling) == 0) || !within(file, g.workspace) {
		return Violation{}, false
	}
	files := []string{file}
	if len(g.dangling)+len(g.leadingTo) > 0 {
		way := follow(file, os.Readlink)
		files = append(slices.AppendSeq(files, maps.Keys(way.links)), way.end)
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
		if v, ok := g.filled(name); ok {
			return v, true
		}
	}
	return Violation{}, false
}

// watch stops the sandbox when a dangling link gets a target. Unlike a change
// to a file of the tree, that leaves no trace once it is undone.
func (g *treeGuard) watch(t *tracer) {
	for pause := meterInterval; len(g.dangling) > 0; {
		time.Sleep(pause)
		began := time.Now()
		if found := g.allFilled(); len(found) > 0 {
			t.report(found[0])
			t.stop("")
			return
		}
		pause = max(meterInterval, 50*time.Since(began))
	}
}

// changedLinks lists the links that have changed without leave.
func (g *treeGuard) changedLinks() ([]Violation, error) {
	found := g.allFilled()
	if g.layers == nil || len(g.leadingTo) == 0 {
		return found, nil
	}
	changes, err := g.layers.changes(false)
	for _, change := range changes {
		if _, forbidden := g.layers.judge(change); !forbidden {
			if v, ok := g.changedWith(change.Path, false); ok {
				found = append(found, v)
			}
		}
	}
	return found, err
}
