package runner

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/fumehood/fumehood/runner/internal/osutil"
)

// showTools shows a directory of PATH, with what its programs need.
func (b *viewBuilder) showTools(dir string) {
	resolved, _, ok := b.reach(dir)
	if !ok || b.isHome(resolved) {
		return
	}
	if b.show(dir); b.seen[resolved] {
		return
	}
	b.seen[resolved] = true
	b.showPrefix(resolved)
	// A distribution's links stay within the system directories, and reading
	// them all would take longer than building the sandbox. What is linked
	// there by hand is found when it is named in Programs.
	if osutil.WithinAny(resolved, []string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}) {
		return
	}
	b.noteSettings(resolved)
	entries, _ := os.ReadDir(resolved)
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink {
			b.showProgram(filepath.Join(resolved, entry.Name()))
		}
	}
}

// showProgram shows a program with its installation, and nothing that merely
// lies beside it.
func (b *viewBuilder) showProgram(path string) {
	resolved, links, ok := b.reach(path)
	if !ok {
		return
	}
	if info, err := os.Stat(resolved); err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return
	}
	maps.Copy(b.Links, links)
	if b.visible(resolved) {
		if dir := filepath.Dir(resolved); filepath.Base(dir) == "bin" && dir != "/bin" {
			b.noteSettings(filepath.Dir(dir))
		}
		return
	}
	if before, _, ok := strings.Cut(resolved, "/node_modules/"); ok {
		b.show(before + "/node_modules")
		b.noteSettings(before + "/node_modules/npm")
	} else if dir := filepath.Dir(resolved); filepath.Base(dir) == "bin" {
		b.showTools(dir)
	}
	b.show(resolved)
}

// showPrefix shows the libraries and data beside a directory of programs. The
// prefix itself stays hidden: ~/.cargo has credentials.toml next to bin.
func (b *viewBuilder) showPrefix(dir string) {
	prefix := filepath.Dir(dir)
	if name := filepath.Base(dir); (name != "bin" && name != "sbin" && name != "shims") || prefix == "/" {
		return
	}
	b.noteSettings(prefix)
	b.noteInstallations(prefix+"/versions", 1)
	if b.visible(prefix) {
		return
	}
	parts := []string{"lib", "lib64", "libexec"}
	if !b.isHome(prefix) && filepath.Base(prefix) != ".local" { // whose share holds keyrings
		parts = append(parts, "share", "include", "boot", "conf", "versions", "pyvenv.cfg", "ssl/cacert.pem", "ssl/cert.pem", "ssl/openssl.cnf")
	}
	if _, err := os.Stat(prefix + "/go.env"); err == nil {
		parts = append(parts, "go.env", "VERSION", "api", "pkg", "src")
	}
	for _, part := range parts {
		b.show(filepath.Join(prefix, part))
	}
}
