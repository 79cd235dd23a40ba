package runner

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// Tools keep their settings, and registry passwords among them, inside their
// installations. None of that is shown unless a Mount names it.
var (
	// settingNames are, in lower case, entries of an installation or of a directory on PATH.
	settingNames = []string{
		"etc", "conf", "conf.d", "config", "init.d", "config.json", "config.toml", "config.yml", "config.yaml", "credentials", "auth.json", "npmrc", "condarc",
		"pip.conf", "pip.ini", "uv.toml", "settings.xml", "settings-security.xml", "gradle.properties", "nuget.config",
		".aws", ".config", ".docker", ".gnupg", ".gradle", ".kube", ".m2", ".ssh",
	}
	// deeperSettings are paths beneath an installation.
	deeperSettings = []string{"lib/node_modules/npm/npmrc", "lib/node_modules/npm/.npmrc", "libexec/conf", ".git/config"}
	// harmlessSettings hold no credential, and Java, Maven or TLS fail without them.
	harmlessSettings = []string{"security", "logging", "logging.properties", "jaxp.properties", "sound.properties", "fonts", "ssl/certs", "ssl/cert.pem"}
)

// isSetting also takes in the dot files that are no programs, such as .npmrc and .env.
func isSetting(dir string, entry fs.DirEntry) bool {
	name := strings.ToLower(entry.Name())
	named := slices.Contains(settingNames, name) || strings.HasPrefix(name, "credentials.")
	if !named && name[0] != '.' {
		return false
	}
	info, err := os.Stat(filepath.Join(dir, entry.Name()))
	switch {
	case err != nil:
		return false
	case info.IsDir():
		return named
	case info.Mode()&0o111 != 0: // a program may be called "config"; an archive may have made any file executable
		return named && filepath.Ext(name) != "" || strings.HasSuffix(name, "rc") || name == ".env"
	}
	return true
}

// noteSettings notes the settings of an installation, or of a directory of programs.
func (b *viewBuilder) noteSettings(dir string) {
	if b.searched[dir] {
		return
	}
	b.searched[dir] = true
	var found []string
	for _, entry := range b.list(dir) {
		if isSetting(dir, entry) {
			found = append(found, filepath.Join(dir, entry.Name()))
		}
		for _, deeper := range deeperSettings {
			if first(deeper) == entry.Name() {
				found = append(found, filepath.Join(dir, deeper))
			}
		}
	}
	b.settings = append(b.settings, b.realPaths(found)...)
}

// first returns the first name in a relative path.
func first(path string) string {
	name, _, _ := strings.Cut(path, "/")
	return name
}

func hasEntry(entries []fs.DirEntry, name string) bool {
	return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), name) })
}

// noteInstallations does so for each directory with a bin, down to depth levels beneath dir.
func (b *viewBuilder) noteInstallations(dir string, depth int) {
	for _, entry := range b.list(dir) {
		if !entry.IsDir() {
			continue
		}
		child := filepath.Join(dir, entry.Name())
		if unix.Access(child+"/bin", unix.F_OK) == nil {
			b.noteSettings(child)
		} else if depth > 1 {
			b.noteInstallations(child, depth-1)
		}
	}
}

// systemSettings lists those beneath /usr.
func systemSettings() []string {
	b := &viewBuilder{searched: map[string]bool{}, resolver: newResolver()}
	b.noteSettings("/usr")
	b.noteSettings("/usr/local")
	for _, dir := range []string{"/usr/local", "/usr/local/share", "/usr/share", "/usr/lib"} {
		b.noteInstallations(dir, 1)
	}
	return b.settings
}

// showToolCache shows a directory of TOOL/VERSION/ARCH, each of which is an
// installation or holds one.
func (b *viewBuilder) showToolCache(dir string) error {
	if err := b.mount(Mount{Source: dir}); err != nil {
		return err
	}
	b.toolCache = b.Mounts[len(b.Mounts)-1].Source
	b.noteSettings(b.toolCache)
	b.noteInstallations(b.toolCache, 2)
	tools, _ := fs.Glob(os.DirFS(b.toolCache), "*/*/*")
	for _, tool := range tools {
		b.noteSettings(filepath.Join(b.toolCache, tool))
		b.noteInstallations(filepath.Join(b.toolCache, tool), 1)
	}
	return nil
}

// coverSettings covers those that are visible, but not what the caller asked for by name.
func (b *viewBuilder) coverSettings(named []wire.Mount) {
	slices.Sort(b.settings)
	for _, path := range slices.Compact(b.settings) {
		if slices.ContainsFunc(named, func(m wire.Mount) bool { return m.Source == m.Target && osutil.Within(path, m.Source) }) {
			continue
		}
		if !b.visible(path) {
			continue
		}
		entries, err := os.ReadDir(path)
		if err == nil && len(entries) == 0 {
			continue
		}
		b.Mounts = slices.DeleteFunc(b.Mounts, func(m wire.Mount) bool { return m == wire.Mount{Source: path, Target: path} })
		if b.visible(path) {
			b.Mounts = append(b.Mounts, wire.Mount{Target: path})
		}
		for _, part := range harmlessSettings {
			if err == nil && !hasEntry(entries, first(part)) {
				continue
			}
			if part = filepath.Join(path, part); slices.Contains(b.realPaths([]string{part}), part) && !b.isHidden(part) {
				b.Mounts = append(b.Mounts, wire.Mount{Source: part, Target: part})
			}
		}
	}
}
