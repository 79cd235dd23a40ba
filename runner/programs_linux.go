package runner

import (
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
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
	gathered := b.gathers(resolved)
	for _, entry := range b.list(resolved) {
		if entry.Type() == fs.ModeSymlink {
			link := filepath.Join(resolved, entry.Name())
			if target, _ := b.readlink(link); strings.Contains(target, "/") { // any other leads to an entry that has its own turn
				b.showProgram(link)
			}
		} else if gathered && entry.Type().IsRegular() {
			b.showInterpreter(filepath.Join(resolved, entry.Name()))
		}
	}
}

// gathers reports whether a directory holds programs that were installed
// elsewhere. Reading every script of the others would take too long.
func (b *viewBuilder) gathers(dir string) bool {
	prefix := filepath.Dir(dir)
	return b.isHome(prefix) || filepath.Base(prefix) == ".local" || filepath.Base(dir) == "condabin"
}

// showInterpreter shows the program that a script's first line names.
func (b *viewBuilder) showInterpreter(script string) {
	file, err := os.Open(script)
	if err != nil {
		return
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 256))
	line, _, _ := strings.Cut(string(head), "\n")
	if line, ok := strings.CutPrefix(line, "#!"); ok && strings.TrimSpace(line) != "" {
		// A virtual environment's Python is a link, and finds its packages beside that.
		if interpreter := strings.Fields(line)[0]; exists(filepath.Dir(interpreter) + "/../pyvenv.cfg") {
			b.showTools(filepath.Dir(interpreter))
		} else {
			b.showProgram(interpreter)
		}
	}
}

// showInstallations shows a version manager's file or directory.
func (b *viewBuilder) showInstallations(path string) {
	resolved, _, ok := b.reach(path)
	if !ok || b.isHome(resolved) {
		return
	}
	b.show(path)
	b.noteInstallations(resolved, 3)
	for _, entry := range b.list(resolved) {
		if child := filepath.Join(resolved, entry.Name()); entry.Type() == fs.ModeSymlink { // a version that was installed by other means
			b.showTools(child + "/bin")
		} else if exists(child + "/.git") { // a plugin, whose address may hold a token
			b.noteSettings(child)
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
	if name := filepath.Base(dir); !slices.Contains([]string{"bin", "sbin", "shims", "condabin"}, name) || prefix == "/" {
		return
	}
	b.noteSettings(prefix)
	// Most parts are absent, and the listing tells without a call for each.
	entries := b.list(prefix)
	mayHave := func(part string) bool { return len(entries) == 0 || hasEntry(entries, first(part)) }
	if mayHave("versions") {
		b.noteInstallations(prefix+"/versions", 1)
	}
	if b.visible(prefix) {
		return
	}
	parts := []string{"lib", "lib64", "libexec"}
	if !b.isHome(prefix) && filepath.Base(prefix) != ".local" { // whose share holds keyrings
		parts = append(parts, "share", "include", "boot", "conf", "versions", "pyvenv.cfg", "ssl/cacert.pem", "ssl/cert.pem", "ssl/openssl.cnf")
	}
	for _, kind := range furtherParts {
		if mayHave(kind[0]) && !b.isHome(prefix) && exists(filepath.Join(prefix, kind[0])) {
			parts = append(parts, kind[1:]...)
		}
	}
	for _, part := range parts {
		if mayHave(part) {
			b.show(filepath.Join(prefix, part))
		}
	}
}

// furtherParts has, for a kind of installation, a name that tells it and then what else it needs.
var furtherParts = [][]string{
	{"go.env", "go.env", "VERSION", "api", "pkg", "src"},
	{"bin/java", "release", "jmods", "jre"},
	{"specifications", "specifications", "gems", "extensions"},          // Ruby's gems
	{"Cellar", "Cellar", "opt"},                                         // Homebrew
	{"conda-meta", "x86_64-conda-linux-gnu", "aarch64-conda-linux-gnu"}, // its compilers' system root
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
