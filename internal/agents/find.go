package agents

import (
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
		return Installation{}, fmt.Errorf("%s is not on PATH; install it first, outside the checkout: npm install --global %s", p.Name, p.npmPackage)
	}
	if node, _ := lookPath("node", pathList, checkout); node == "" && strings.HasSuffix(target, ".js") {
		return Installation{}, fmt.Errorf("%s needs Node.js, but node is not on PATH; install Node.js 22 or later", p.Name)
	}
	// An npm package needs its dependencies, which may lie beside it.
	const modules = "/node_modules/"
	if prefix, _, ok := strings.Cut(filepath.ToSlash(target), modules); ok {
		target = filepath.Clean(prefix + modules)
	}
	return Installation{Program: program, Read: []string{target}}, nil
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
