// Package toolchain lets the programs on PATH be the same inside a sandbox as
// outside. A version manager picks a program by its own files, by variables and
// by HOME, of which a sandbox has none. [Path.Find] lists what it needs to pick the
// same one, and leaves its settings out, since they can hold credentials (P2).
// A program that cannot be shown fails, so that no other version runs in its place.
package toolchain

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/trust"
	"github.com/fumehood/fumehood/runner"
)

// Host is the machine as a command that is started in Dir would find it.
type Host struct {
	Environ  []string
	Boundary *trust.Boundary
	Dir      string
	// MayShow is the ceiling's word on a path.
	MayShow func(path string) error
	// Private are the runner's paths, of which a sandbox sees only the ToolCache.
	Private   []string
	ToolCache string
	Isolation runner.Isolation
	// ForAgent leaves out all by which the checkout would choose the programs that run.
	ForAgent bool
}

// Tree is the checkout, in which Host.Dir lies.
type Tree struct {
	Root string
	// Has reports whether the sandbox has the checkout's file of this slash-separated name.
	Has func(name string) bool
}

// Set is what a sandbox needs for the host's tools.
type Set struct {
	// Notes say what will differ inside.
	Notes []string

	host          Host
	tree          Tree
	path          []pathEntry
	installations []string
	programs      []string
	env           map[string]string
	// files lie above the workspace, where a search for a version file ends.
	// Each variable in fileEnv names one of them.
	files   map[string]string
	fileEnv map[string]string
	shims   map[string]string // by directory, the manager that lets a checkout choose what they run
	trusts  bool              // mise is to be told that it may read the workspace's files
}

// Path is the host's directories on PATH, which can be read before there is a tree.
type Path struct{ set Set }

// ReadPath looks at the host. It runs nothing.
func ReadPath(h Host) Path {
	s := Set{host: h}
	s.readHostEntries()
	return Path{s}
}

// Shown returns those that a sandbox sees, in the form of PATH.
func (p Path) Shown() string { return strings.Join(p.set.shown(), ":") }

// Find adds the checkout's directories and the version managers. It runs nothing either.
func (p Path) Find(tree Tree) *Set {
	s := &Set{
		Notes: slices.Clone(p.set.Notes), host: p.set.host, tree: tree, path: slices.Clone(p.set.path),
		env: map[string]string{}, files: map[string]string{}, fileEnv: map[string]string{}, shims: map[string]string{},
	}
	s.readCheckoutEntries()
	for _, add := range []func(){s.addShims, s.addRustup, s.addMise, s.addVolta, s.addPython, s.addRuby, s.addCorepack, s.addGo, s.addHomes} {
		add()
	}
	return s
}

// Files returns the texts that are made from the host's files, by name.
func (s *Set) Files() map[string]string { return maps.Clone(s.files) }

func (s *Set) notef(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

func (s *Set) getenv(name string) string {
	for _, variable := range slices.Backward(s.host.Environ) {
		if len(variable) > len(name) && variable[len(name)] == '=' && strings.HasPrefix(variable, name) {
			return variable[len(name)+1:]
		}
	}
	return ""
}

// pass lets in the variables, by name or glob, that choose a version.
func (s *Set) pass(globs ...string) {
	for _, variable := range s.host.Environ {
		name, value, _ := strings.Cut(variable, "=")
		named := slices.ContainsFunc(globs, func(glob string) bool { ok, _ := filepath.Match(glob, name); return ok })
		if named && value != "" && (!s.host.ForAgent || !s.host.Boundary.Mentions(value)) {
			s.env[name] = value
		}
	}
}

// under joins names to dir, and gives "" for a dir that is unknown.
func under(dir string, names ...string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(append([]string{dir}, names...)...)
}

func (s *Set) home(name string) string { return under(s.getenv("HOME"), name) }

// xdg returns a name in one of the user's base directories.
func (s *Set) xdg(kind, name string) string {
	usual := map[string]string{"DATA": ".local/share", "CONFIG": ".config", "CACHE": ".cache"}[kind]
	return under(cmp.Or(s.getenv("XDG_"+kind+"_HOME"), s.home(usual)), name)
}

// isHosts reports whether path exists, and no pull request has a say in it.
func (s *Set) isHosts(path string) bool {
	return filepath.IsAbs(path) && exists(path) && !s.host.Boundary.Locate(path).Untrusted()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// mayShow is isHosts for what is to be shown, and says if that is not allowed.
func (s *Set) mayShow(what, path string) bool {
	if !s.isHosts(path) {
		return false
	}
	why := s.withheld(path)
	if why != "" {
		s.notef("%s will not work in the sandbox: its files in %s are not shown, since %s", what, path, why)
	}
	return why == ""
}

// show names the parts of a manager's directory that hold programs and versions.
func (s *Set) show(root string, parts ...string) {
	for _, part := range parts {
		s.installations = append(s.installations, filepath.Join(root, part))
	}
}
