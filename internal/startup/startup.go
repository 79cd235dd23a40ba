// Package startup knows the files that agents, git and shells read of their own
// accord. A set-up is the pull request's code, so none of them may come from it.
package startup

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// Files recognises such files by name.
type Files struct {
	// Agents are the names of the agents' programs.
	Agents []string
	// Custom says that the agent is no preset. A preset ignores more by itself.
	Custom bool
	// Python says that the agent is a script for Python.
	Python bool
	// Programs are more that must not be replaced: the command and its interpreter.
	Programs []string
	// PathInWorkspace and PathInHome are the directories of PATH that lie there.
	PathInWorkspace, PathInHome []string
	// HasDir reports whether the snapshot has a directory.
	HasDir func(name string) bool
}

// afterName follows the name of a program in that of its file, as in .bash_profile.
const afterName = `[._\-]*`

// shells are the names under which shells keep their settings.
var shells = []string{"sh", "bash", "zsh", "ksh", "mksh", "ash", "csh", "tcsh", "fish", "nushell"}

// readers are the programs through which an agent sees the code, and those that its own scripts start.
const readers = `git gh ssh less dash env rg grep find ls cat head tail sed awk diff wc nl cut sort uniq tr tee xargs
	uname ps id which mktemp dirname basename readlink realpath`

// inHome are globs, of those files that are not named for their program.
var inHome = []string{
	".profile", ".login", ".logout", ".inputrc", ".pam_environment", ".zprofile", ".zlogin", ".zlogout", ".zshenv", ".env", ".env.*",
	".gitconfig", ".gitattributes", ".gitignore", ".ssh", ".netrc", ".lesskey", ".config/lesskey", // git, and what it starts
	".node_modules", ".node_libraries", "node_modules", "package.json", ".bunfig.toml", "bunfig.toml", // what runs the agents
	".agents", ".config/agents", ".config/github-copilot", ".cache/Microsoft", ".config/anthropic", ".config/gcloud", ".aws", ".ignore", ".rgignore", ".ripgreprc",
	"empty", // where some presets start
}

// besideCode are globs of what agents and git look for in any directory that they work in.
var besideCode = []string{
	".gitattributes", ".gitignore", ".gitmodules", ".mailmap", ".lfsconfig", ".ignore", ".rgignore",
	"HEAD", "commondir", // with these, git takes the directory for a repository, and reads its config
	".agents", "agents.md", "agents.*.md", ".mcp.json", ".github", ".*-plugin", ".cursor", ".cursorrules",
}

// InHome reports whether a new file of HOME is one. A link, or any other file,
// also counts if it stands in the place of a directory on the way to one.
func (f Files) InHome(name string, kind fs.FileMode) bool {
	if f.replaces(f.PathInHome, name, kind) {
		return true
	}
	if depth := strings.Count(name, "/"); depth > 2 || depth > 0 && !strings.HasPrefix(name, ".") { // no glob reaches these
		return false
	}
	if dir, base := path.Split(name); dir == "" && f.isBesideCode(base) {
		return true
	}
	return slices.ContainsFunc(f.homeGlobs(), func(glob string) bool { return matches(glob, name) || !kind.IsDir() && leadsTo(name, glob) })
}

// Overlaps reports whether a directory of HOME is, holds or lies in one.
func (f Files) Overlaps(dir string) bool {
	for parent := dir; parent != "."; parent = path.Dir(parent) {
		if f.InHome(parent, fs.ModeDir) {
			return true
		}
	}
	return f.InHome(dir, fs.ModeSymlink)
}

func (f Files) homeGlobs() []string {
	globs := slices.Clone(inHome)
	for _, name := range slices.Concat(shells, []string{"git", "gh"}, f.Agents) {
		name = escape(name)
		globs = append(globs, "."+name, "."+name+"rc", "."+name+afterName, ".config/"+name, ".cache/"+name, ".cache/"+name+"-*", ".local/share/"+name, ".local/state/"+name)
	}
	if f.Python { // it looks there before it looks at its own packages
		globs = append(globs, ".local/lib/python*")
	}
	return globs
}

// InWorkspace reports whether a new file of the workspace is one. Within a new
// directory only a repository is: all else there is a dependency's own.
func (f Files) InWorkspace(name string, kind fs.FileMode) bool {
	base := path.Base(name)
	if strings.Contains("/"+strings.ToLower(name)+"/", "/.git/") || f.replaces(f.PathInWorkspace, name, kind) {
		return true
	}
	if !f.HasDir(path.Dir(name)) {
		return false
	}
	if f.Custom && (matches(".env", base) || matches(".env.*", base) || matches("bunfig.toml", base)) {
		return true
	}
	return slices.ContainsFunc(strings.Split(name, "/"), f.isBesideCode)
}

// replaces reports whether PATH would lead to a new file in the place of a
// program that matters. A link on the way to one of its directories could.
func (f Files) replaces(searched []string, name string, kind fs.FileMode) bool {
	if kind == fs.ModeSymlink && slices.ContainsFunc(searched, func(dir string) bool { return dir == name || leadsTo(name, dir) }) {
		return true
	}
	if kind.IsDir() || !slices.Contains(searched, path.Dir(name)) {
		return false
	}
	base := path.Base(name)
	return strings.HasPrefix(base, "git-") || slices.Contains(slices.Concat(shells, strings.Fields(readers), f.Agents, f.Programs), base)
}

func (f Files) isBesideCode(base string) bool {
	return slices.ContainsFunc(besideCode, func(glob string) bool { return base == glob || glob != "HEAD" && matches(glob, base) }) ||
		slices.ContainsFunc(f.Agents, func(agent string) bool {
			agent = escape(agent)
			return slices.ContainsFunc([]string{"." + agent, "." + agent + afterName, "." + agent + "ignore", "." + agent + "rc", agent + ".md", agent + ".*.md", agent + ".json", agent + ".jsonc"},
				func(glob string) bool { return matches(glob, base) })
		})
}

// matches ignores case, as some agents do.
func matches(glob, name string) bool {
	ok, _ := path.Match(strings.ToLower(glob), strings.ToLower(name))
	return ok
}

// leadsTo reports whether what glob matches lies beneath dir.
func leadsTo(dir, glob string) bool { return strings.HasPrefix(glob, dir+"/") }

func escape(name string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(name)
}
