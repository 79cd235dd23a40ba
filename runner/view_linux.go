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

// privateInSystem are the places under /usr where tools keep credentials.
var privateInSystem = []string{"/usr/etc/npmrc", "/usr/local/etc/npmrc", "/usr/local/etc/gitconfig"}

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
}

func buildView(c Config) (view, error) {
	b := &viewBuilder{view: view{Links: map[string]string{}}, seen: map[string]bool{}}
	b.hidden = realPaths(slices.Concat(c.Hide, privateInSystem))
	b.homes = realPaths([]string{os.Getenv("HOME"), os.TempDir(), "/root", "/home", "/tmp", "/var/tmp", "/etc", "/run", "/proc", "/dev", "/sys"})
	for _, pattern := range system {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			b.show(path)
		}
	}
	for _, dir := range filepath.SplitList(c.Path) {
		b.showTools(dir)
	}
	for _, program := range c.Programs {
		b.showProgram(program)
	}
	for _, m := range c.Mounts {
		if err := b.mount(m); err != nil {
			return view{}, err
		}
	}
	for _, m := range b.Mounts { // not over the covers that this adds
		for _, path := range b.hidden {
			if path != m.Source && within(path, m.Source) {
				b.Mounts = append(b.Mounts, Mount{Target: filepath.Join(m.Target, path[len(m.Source):])})
			}
		}
	}
	return b.view, nil
}

// show adds a host path, unless it is absent, hidden or visible already.
func (b *viewBuilder) show(path string) {
	resolved, links, err := resolve(path)
	if err != nil || withinAny(resolved, b.hidden) || b.isHome(resolved) {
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
	return slices.ContainsFunc(b.Mounts, func(m Mount) bool { return within(path, m.Target) })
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

// resolve returns the real path, and the links that lead there.
func resolve(path string) (resolved string, links map[string]string, err error) {
	if !filepath.IsAbs(path) {
		return "", nil, errors.New("the path is not absolute")
	}
	resolved, links = "/", map[string]string{}
	for rest, hops := path, 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(resolved, name)
		if next == resolved {
			continue
		}
		target, err := os.Readlink(next)
		if errors.Is(err, unix.EINVAL) { // it is no link
			resolved = next
			continue
		} else if err != nil {
			return "", nil, err
		}
		if hops++; hops > 40 {
			return "", nil, errors.New("too many links")
		}
		if links[next], rest = target, target+"/"+rest; filepath.IsAbs(target) {
			resolved = "/"
		}
	}
	return resolved, links, nil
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
