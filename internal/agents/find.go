package agents

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Installation is where an agent is on the host.
type Installation struct {
	Program string
	Read    []string // what the sandbox must show for it, beyond PATH
}

// Find looks for the agent in the directories of pathList, a value of PATH. It
// passes over anything inside the checkout, where a pull request could put a
// program of the same name.
func (p Preset) Find(pathList, checkout string) (Installation, error) {
	program, target := lookPath(p.Name, pathList, checkout)
	if program == "" {
		return Installation{}, fmt.Errorf("%s is not on PATH; install it first, outside the checkout: %s", p.Name, p.installCommand())
	}
	if node, _ := lookPath("node", pathList, checkout); node == "" && strings.HasSuffix(target, ".js") {
		return Installation{}, fmt.Errorf("%s needs Node.js, but node is not on PATH; install Node.js 22 or later", p.Name)
	}
	if isStub(target) {
		return Installation{}, fmt.Errorf("%s is only a stub, because npm skipped the package's install script, as npm 12 does unless told otherwise; "+
			"install it again: %s", program, p.installCommand())
	}
	// An npm package needs its dependencies, which may lie beside it.
	const modules = "/node_modules/"
	if prefix, _, ok := strings.Cut(filepath.ToSlash(target), modules); ok {
		target = filepath.Clean(prefix + modules)
	}
	return Installation{Program: program, Read: []string{target}}, nil
}

func (p Preset) installCommand() string {
	if p.Name == "claude" || p.Name == "opencode" { // its install script puts the program in place
		return "npm install --global " + p.npmPackage + " --allow-scripts=" + p.npmPackage
	}
	return "npm install --global " + p.npmPackage
}

// isStub spots the few lines of text that a package holds in its program's
// place until its install script has run.
func isStub(path string) bool {
	if info, err := os.Stat(path); err != nil || info.Size() > 16<<10 {
		return false
	}
	text, _ := os.ReadFile(path)
	return bytes.Contains(text, []byte("native binary not installed")) || bytes.Contains(text, []byte("postinstall script was not run"))
}

// lookPath returns the first program of that name, and the file behind its links.
func lookPath(name, pathList, checkout string) (program, target string) {
	avoid, _ := os.Stat(checkout)
	for _, dir := range filepath.SplitList(pathList) {
		program = filepath.Join(dir, name)
		target, err := filepath.EvalSymlinks(program)
		if err != nil || !filepath.IsAbs(dir) || !executable(target) {
			continue
		}
		if !slices.ContainsFunc([]string{program, target}, func(path string) bool { return beneath(path, avoid) }) {
			return program, target
		}
	}
	return "", ""
}

func executable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

func beneath(path string, dir os.FileInfo) bool {
	for parent := filepath.Dir(path); parent != path; path, parent = parent, filepath.Dir(parent) {
		if info, err := os.Stat(parent); err == nil && os.SameFile(info, dir) {
			return true
		}
	}
	return false
}
