package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// system is what every sandbox sees of the host. Of /etc it names only what
// holds no credential: the rest has machine ids, keys and registry tokens.
var system = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/ld-musl-x86_64.path", "/etc/ld-musl-aarch64.path",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/crypto-policies",
	"/etc/localtime", "/etc/timezone", "/etc/os-release", "/etc/debian_version", "/etc/protocols", "/etc/services", "/etc/mime.types",
	"/etc/terminfo", "/etc/fonts", "/etc/java-*", "/etc/python3*", "/etc/perl",
}

// A view is the part of the host that a sandbox sees.
type view struct {
	Mounts []Mount           // with real paths; an empty Source covers Target
	Links  map[string]string // the symbolic links on the way to them
}

// viewBuilder works a view out.
type viewBuilder struct {
	view
	hidden []string
	homes  []string // directories that are never shown whole
	seen   map[string]bool

	tree      string // whose links, like hidden ones, choose nothing
	toolCache string
	settings  []string
	searched  map[string]bool // for settings
}

func buildView(c Config) (view, error) {
	b := &viewBuilder{view: view{Links: map[string]string{}}, seen: map[string]bool{}, searched: map[string]bool{}, tree: c.Workspace.config.Tree}
	b.hidden = realPaths(c.Hide)
	b.homes = realPaths([]string{os.Getenv("HOME"), os.TempDir(), "/root", "/home", "/tmp", "/var/tmp", "/etc", "/run", "/proc", "/dev", "/sys"})
	for _, pattern := range system {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			b.show(path)
		}
	}
	b.noteSettings("/usr")
	b.noteSettings("/usr/local")
	for _, dir := range []string{"/usr/local", "/usr/local/share", "/usr/share", "/usr/lib"} {
		b.noteInstallations(dir, 1)
	}
	if c.ToolCache != "" {
		if err := b.showToolCache(c.ToolCache); err != nil {
			return view{}, err
		}
	}
	for _, dir := range filepath.SplitList(c.Path) {
		b.showTools(dir)
	}
	for _, program := range c.Programs {
		b.showProgram(program)
	}
	unnamed := len(b.Mounts)
	for _, m := range c.Mounts {
		if err := b.mount(m); err != nil {
			return view{}, err
		}
	}
	b.coverSettings(slices.Clone(b.Mounts[unnamed:]))
	for _, m := range b.Mounts { // not over the covers that this adds
		for _, path := range b.hidden {
			if m.Source != "" && path != m.Source && within(path, m.Source) {
				b.Mounts = append(b.Mounts, Mount{Target: filepath.Join(m.Target, path[len(m.Source):])})
			}
		}
	}
	return b.view, nil
}

// reach resolves a path that nobody named for showing. It gives up at a hidden
// link without reading it: whoever wrote that would choose what is shown.
func (b *viewBuilder) reach(path string) (resolved string, links map[string]string, ok bool) {
	w := follow(path, func(step string) (string, error) {
		if b.isHidden(step) && !within(b.toolCache, step) {
			return "", fs.ErrPermission
		}
		target, err := os.Readlink(step)
		if err == nil && within(step, b.tree) {
			return "", fs.ErrPermission
		}
		return target, err
	})
	return w.end, w.links, filepath.IsAbs(path) && w.err == nil && !b.isHidden(w.end)
}

// isHidden makes an exception of the tool cache, which may lie in a hidden directory.
func (b *viewBuilder) isHidden(path string) bool {
	inCache := b.toolCache != "" && within(path, b.toolCache)
	return slices.ContainsFunc(b.hidden, func(dir string) bool { return within(path, dir) && (!inCache || !within(b.toolCache, dir)) })
}

// show adds a host path, unless it is absent, hidden or visible already.
func (b *viewBuilder) show(path string) {
	resolved, links, ok := b.reach(path)
	if !ok || b.isHome(resolved) {
		return
	}
	maps.Copy(b.Links, links)
	if !b.visible(resolved) {
		b.Mounts = append(b.Mounts, Mount{resolved, resolved})
	}
}

// mount adds a path that the caller asked for by name.
func (b *viewBuilder) mount(m Mount) error {
	resolved, links, err := resolve(m.Source)
	if err != nil {
		return fmt.Errorf("cannot show %s: %w", m.Source, cause(err))
	}
	if m.Target == "" {
		m.Target = resolved
		maps.Copy(b.Links, links)
	}
	if m.Target = filepath.Clean(m.Target); m.Target == "/" || withinAny(m.Target, []string{"/proc", "/dev"}) || slices.Contains([]string{"/tmp", "/etc", "/home"}, m.Target) {
		return fmt.Errorf("cannot show %s, since the sandbox has its own; name what is needed beneath it", m.Target)
	}
	b.Mounts = append(b.Mounts, Mount{resolved, m.Target})
	return nil
}

func (b *viewBuilder) visible(path string) bool {
	return slices.ContainsFunc(b.Mounts, func(m Mount) bool { return m.Source != "" && within(path, m.Target) })
}

// isHome reports whether dir is, or holds, a directory of everything.
func (b *viewBuilder) isHome(dir string) bool {
	return filepath.Dir(dir) == "/home" || slices.ContainsFunc(b.homes, func(home string) bool { return within(home, dir) })
}

// paths lists what Landlock must allow to give this view without mounts. It
// cannot take away, so a directory with a cover in it is allowed piece by piece.
func (v view) paths() ([]string, error) {
	var paths, covers []string
	for _, m := range v.Mounts {
		if m.Source == "" {
			covers = append(covers, m.Target)
		} else if m.Source != m.Target {
			return nil, fmt.Errorf("showing %s at another path needs mounts", m.Source)
		}
	}
	var allow func(string)
	allow = func(path string) {
		if !slices.ContainsFunc(covers, func(cover string) bool { return cover != path && within(cover, path) }) {
			paths = append(paths, path)
			return
		}
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			if child := filepath.Join(path, entry.Name()); entry.Type() != fs.ModeSymlink && !slices.Contains(covers, child) {
				allow(child)
			}
		}
	}
	for _, m := range v.Mounts {
		if m.Source != "" {
			allow(m.Source)
		}
	}
	return paths, nil
}

// A way is how a path resolves.
type way struct {
	end   string            // the real path, or with err the first that fails
	rest  string            // what comes after that one
	steps []string          // the real path of each component on the way
	links map[string]string // those that are links, with their targets
	err   error
}

// follow resolves an absolute path. For what is no link, readlink gives EINVAL.
func follow(path string, readlink func(string) (string, error)) way {
	const maxLinks = 40
	w := way{end: "/", rest: path, links: map[string]string{}}
	for hops := 0; w.rest != "" && w.err == nil; {
		var name string
		name, w.rest, _ = strings.Cut(w.rest, "/")
		next := filepath.Join(w.end, name)
		if next == w.end {
			continue
		}
		w.steps = append(w.steps, next)
		target, err := readlink(next)
		if err != nil {
			w.end, w.err = next, ignore(err, unix.EINVAL)
		} else if hops++; hops > maxLinks {
			w.end, w.err = next, unix.ELOOP
		} else if w.links[next], w.rest = target, target+"/"+w.rest; filepath.IsAbs(target) {
			w.end = "/"
		}
	}
	return w
}

// resolve returns the real path, and the links that lead there.
func resolve(path string) (resolved string, links map[string]string, err error) {
	if !filepath.IsAbs(path) {
		return "", nil, errors.New("the path is not absolute")
	}
	w := follow(path, os.Readlink)
	return w.end, w.links, w.err
}

func realPaths(paths []string) (resolved []string) {
	for _, path := range paths {
		if path, _, err := resolve(path); err == nil {
			resolved = append(resolved, path)
		}
	}
	return resolved
}

// within reports whether path is dir or lies beneath it. Both are clean.
func within(path, dir string) bool {
	return strings.HasPrefix(path, dir) && (len(path) == len(dir) || path[len(dir)] == '/' || dir == "/")
}

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(path, dir) })
}
