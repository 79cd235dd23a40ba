package runner

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// system is what every sandbox sees of the host. Of /etc it names only what
// holds no credential: the rest has machine ids, keys and registry tokens.
var system = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/ld.so.conf", "/etc/ld.so.conf.d", "/etc/ld-musl-x86_64.path", "/etc/ld-musl-aarch64.path",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/crypto-policies",
	"/etc/localtime", "/etc/timezone", "/etc/os-release", "/etc/debian_version", "/etc/protocols", "/etc/services", "/etc/mime.types",
	"/etc/terminfo", "/etc/fonts", "/etc/java-*", "/etc/python3*", "/etc/perl", "/etc/maven/m2.conf", "/etc/maven/logging",
	"/etc/chromium.d/README", "/etc/chromium.d/default-flags", // its launcher stops at an empty directory
	"/sys/devices/system/cpu", "/sys/devices/system/node", "/sys/kernel/mm/transparent_hugepage", // by which programs size their work
}

// viewBuilder works a view out.
type viewBuilder struct {
	wire.View
	hidden []string
	homes  []string // directories that are never shown whole
	seen   map[string]bool

	tree      string // whose links, like hidden ones, choose nothing; may be empty
	toolCache string
	settings  []string
	searched  map[string]bool // for settings
	resolver
}

// beginView shows the system, the tool cache and PATH.
func beginView(c hostRequest) (*viewBuilder, error) {
	b := &viewBuilder{
		View: wire.View{Links: map[string]string{}}, hidden: c.hidden, tree: c.tree,
		seen: map[string]bool{}, searched: map[string]bool{"/usr": true, "/usr/local": true}, resolver: newResolver(),
	}
	b.homes = b.realPaths([]string{os.Getenv("HOME"), os.TempDir(), "/root", "/home", "/tmp", "/var/tmp", "/etc", "/run", "/proc", "/dev", "/sys"})
	for _, pattern := range system {
		prefix, isGlob := strings.CutSuffix(pattern, "*")
		if !isGlob {
			b.show(pattern)
			continue
		}
		for _, entry := range b.list("/etc") {
			if strings.HasPrefix(entry.Name(), prefix[len("/etc/"):]) {
				b.show("/etc/" + entry.Name())
			}
		}
	}
	if c.toolCache != "" {
		if err := b.showToolCache(c.toolCache); err != nil {
			return nil, err
		}
	}
	for _, dir := range filepath.SplitList(c.path) {
		b.showTools(dir)
	}
	return b, nil
}

// finish returns the view with the rest of what c asks for. The builder can be used again.
func (b viewBuilder) finish(c Config, systemSettings []string) (wire.View, error) {
	b.Mounts, b.Links, b.settings = slices.Clone(b.Mounts), maps.Clone(b.Links), slices.Concat(b.settings, systemSettings)
	b.seen, b.searched = maps.Clone(b.seen), maps.Clone(b.searched)
	for _, path := range c.Installations {
		b.showInstallations(path)
	}
	for _, program := range c.Programs {
		b.showProgram(program)
	}
	unnamed := len(b.Mounts)
	for _, m := range c.Mounts {
		if err := b.mount(m); err != nil {
			return wire.View{}, err
		}
	}
	b.coverSettings(slices.Clone(b.Mounts[unnamed:]))
	for _, m := range b.Mounts { // not over the covers that this adds
		for _, path := range b.hidden {
			if m.Source != "" && path != m.Source && osutil.Within(path, m.Source) {
				b.Mounts = append(b.Mounts, wire.Mount{Target: filepath.Join(m.Target, path[len(m.Source):])})
			}
		}
	}
	return b.View, nil
}

// reach resolves a path that nobody named for showing. It gives up at a hidden
// link without reading it: whoever wrote that would choose what is shown.
func (b *viewBuilder) reach(path string) (resolved string, links map[string]string, ok bool) {
	w := osutil.Follow(path, func(step string) (string, error) {
		if b.isHidden(step) && !osutil.Within(b.toolCache, step) {
			return "", fs.ErrPermission
		}
		target, err := b.readlink(step)
		if err == nil && b.tree != "" && osutil.Within(step, b.tree) {
			return "", fs.ErrPermission
		}
		return target, err
	})
	return w.End, w.Links, filepath.IsAbs(path) && w.Err == nil && !b.isHidden(w.End)
}

// isHidden makes an exception of the tool cache, which may lie in a hidden directory.
func (b *viewBuilder) isHidden(path string) bool {
	inCache := b.toolCache != "" && osutil.Within(path, b.toolCache)
	return slices.ContainsFunc(b.hidden, func(dir string) bool {
		return osutil.Within(path, dir) && (!inCache || !osutil.Within(b.toolCache, dir))
	})
}

// show adds a host path, unless it is absent, hidden or visible already.
func (b *viewBuilder) show(path string) {
	resolved, links, ok := b.reach(path)
	if !ok || b.isHome(resolved) {
		return
	}
	maps.Copy(b.Links, links)
	if !b.visible(resolved) {
		b.Mounts = append(b.Mounts, wire.Mount{Source: resolved, Target: resolved})
	}
}

// mount adds a path that the caller asked for by name.
func (b *viewBuilder) mount(m Mount) error {
	resolved, links, err := b.resolve(m.Source)
	if err != nil {
		return fmt.Errorf("cannot show %s: %w", m.Source, osutil.Cause(err))
	}
	if m.Target == "" {
		m.Target = resolved
		maps.Copy(b.Links, links)
	}
	if m.Target = filepath.Clean(m.Target); m.Target == "/" || osutil.WithinAny(m.Target, []string{"/proc", "/dev"}) || slices.Contains([]string{"/tmp", "/etc", "/home"}, m.Target) {
		return fmt.Errorf("cannot show %s, since the sandbox has its own; name what is needed beneath it", m.Target)
	}
	b.Mounts = append(b.Mounts, wire.Mount{Source: resolved, Target: m.Target})
	return nil
}

func (b *viewBuilder) visible(path string) bool {
	return slices.ContainsFunc(b.Mounts, func(m wire.Mount) bool { return m.Source != "" && osutil.Within(path, m.Target) })
}

// isHome reports whether dir is, or holds, a directory of everything.
func (b *viewBuilder) isHome(dir string) bool {
	return filepath.Dir(dir) == "/home" || slices.ContainsFunc(b.homes, func(home string) bool { return osutil.Within(home, dir) })
}
