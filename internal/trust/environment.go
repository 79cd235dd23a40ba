package trust

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// LookPath finds a program of the host's, as an absolute path. It passes over
// all that the pull request could have put on PATH.
func (b *Boundary) LookPath(name string) (string, error) {
	if filepath.Base(name) == name {
		for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
			if program, err := exec.LookPath(filepath.Join(dir, name)); err == nil && b.isSearched(dir) && !b.Locate(program).Untrusted() {
				return program, nil
			}
		}
	} else if b.Locate(name).Untrusted() {
		return "", fmt.Errorf("%s is inside the checkout, where a pull request can change it", name)
	} else if program, err := exec.LookPath(name); err == nil && !b.Locate(program).Untrusted() {
		return filepath.Abs(program)
	}
	return "", fmt.Errorf("%s is not a program, or not on PATH", name)
}

// SearchPath returns the host's directories in a value of PATH.
func (b *Boundary) SearchPath(list string) string {
	return without(list, func(dir string) bool { return !b.isSearched(dir) })
}

// isSearched refuses a relative directory, which means the checkout to whatever is started there.
func (b *Boundary) isSearched(dir string) bool {
	return filepath.IsAbs(dir) && !b.Locate(dir).Untrusted()
}

func without(list string, drop func(string) bool) string {
	return strings.Join(slices.DeleteFunc(filepath.SplitList(list), drop), string(filepath.ListSeparator))
}

// Mentions reports whether text names a place on the pull request's side, as a
// whole or within, as "--require=/checkout/a.js" does.
func (b *Boundary) Mentions(text string) bool {
	words := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\n=:;,'\"", r) })
	return slices.ContainsFunc(append(words, text), func(word string) bool {
		start := strings.IndexByte(word, filepath.Separator)
		return start >= 0 && (start == 0 || word[0] == '-') && b.Locate(word[start:]).Untrusted()
	})
}

// Environ returns the environment for a program that runs on the host. Any
// variable may tell some interpreter where to load code from, so none keeps a
// path on the pull request's side, but for those that merely say where it is.
func (b *Boundary) Environ() (environ []string) {
	for _, variable := range os.Environ() {
		switch name, value, _ := strings.Cut(variable, "="); {
		case name == "PATH":
			environ = append(environ, name+"="+b.SearchPath(value))
		case name == "GITHUB_WORKSPACE" || !b.Mentions(value):
			environ = append(environ, variable)
		case strings.HasSuffix(name, "PATH"):
			if value = without(value, b.Mentions); value != "" && !b.Mentions(value) {
				environ = append(environ, name+"="+value)
			}
		}
	}
	return environ
}

// believed are the variables that name files which the supervisor, or the git
// that it runs, takes for the host's.
var believed = []string{
	"TMPDIR", "RUNNER_TEMP", "RUNNER_TOOL_CACHE", "GITHUB_EVENT_PATH", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_ENV", "GITHUB_PATH",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "GIT_SSL_CERT", "GIT_SSL_KEY", "GIT_PROXY_SSL_CAINFO",
	"GIT_EXEC_PATH", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM",
}

// CheckEnvironment refuses a variable through which the pull request would
// choose the event, a certificate authority, or where the supervisor writes.
// Unlike those, a home directory in the checkout can be done without, and is unset.
func (b *Boundary) CheckEnvironment() error {
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME"} {
		if dir := os.Getenv(name); dir != "" && b.Locate(dir).Untrusted() {
			if err := os.Unsetenv(name); err != nil {
				return err
			}
		}
	}
	for _, name := range believed {
		for _, path := range filepath.SplitList(os.Getenv(name)) {
			if err := b.Locate(path).CheckUncommitted(); path != "" && err != nil {
				return fmt.Errorf("the variable %s: %w", name, err)
			}
		}
	}
	return nil
}
