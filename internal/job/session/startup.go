package session

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/agents"
	"github.com/fumehood/fumehood/internal/startup"
	"github.com/fumehood/fumehood/internal/trust"
	"github.com/fumehood/fumehood/runner"
)

// isCustomAgent tells a command that talks to a model from one that builds or tests.
func (s *session) isCustomAgent() bool {
	return s.subject.Action != nil || s.task.Agent == nil && len(s.plan.Command) > 0 && len(s.task.Providers)+len(s.plan.Policy.Credentials) > 0
}

// startupFiles knows what this run's agent, git and the shells read unasked.
func (s *session) startupFiles() startup.Files {
	files := startup.Files{Agents: agents.Names(), Custom: s.isCustomAgent()}
	if files.Custom && len(s.plan.Command) > 0 {
		name := filepath.Base(s.plan.Command[0])
		files.Agents = append(files.Agents, strings.TrimSuffix(name, filepath.Ext(name)))
		files.Python = slices.ContainsFunc(append(s.interpreters(), name), func(name string) bool { return strings.HasPrefix(name, "python") })
	}
	return files
}

// leavesOut keeps the set-up from configuring or replacing the agent, git or a shell.
func (s *session) leavesOut(workspace string) runner.Filter {
	files, dirs := s.startupFiles(), map[string]bool{}
	files.PathInWorkspace, files.PathInHome = s.changeablePath(workspace)
	files.Programs = s.interpreters()
	if len(s.programs()) > 0 && len(s.plan.Command) > 0 { // one that the host lacks is meant to come from the set-up
		files.Programs = append(files.Programs, s.plan.Command[0])
	}
	files.HasDir = func(name string) bool {
		isDir, known := dirs[name]
		if !known {
			info, err := os.Lstat(filepath.Join(s.subject.Tree.Dir, name))
			isDir = err == nil && info.IsDir()
			dirs[name] = isDir
		}
		return isDir
	}
	return func(f runner.NewFile) bool {
		if f.InHome {
			return files.InHome(f.Path, f.Type)
		}
		return files.InWorkspace(f.Path, f.Type)
	}
}

// homeAt is HOME in the tiers that can have a set-up.
const homeAt = "/fumehood/home"

// changeablePath returns the directories of the agent's PATH that a set-up can fill.
func (s *session) changeablePath(workspace string) (inWorkspace, inHome []string) {
	list := os.Getenv("PATH")
	for _, v := range s.plan.Policy.Env {
		if v.Name == "PATH" && v.HasValue {
			list = v.Value
		}
	}
	beneath := func(dirs []string, top, dir string) []string {
		if name, err := filepath.Rel(top, dir); err == nil && filepath.IsLocal(name) {
			return append(dirs, filepath.ToSlash(name))
		}
		return dirs
	}
	for dir := range strings.SplitSeq(list, ":") {
		if rest, ok := strings.CutPrefix(dir, "~/"); ok { // bash expands that
			dir = filepath.Join(homeAt, rest)
		} else if !filepath.IsAbs(dir) {
			inWorkspace = beneath(inWorkspace, ".", dir) // a preset starts at the top
			dir = filepath.Join(workspace, s.subject.Checkout.Subdir, dir)
		}
		inWorkspace = beneath(beneath(beneath(inWorkspace, workspace, dir), workspaceAt, dir), s.subject.Checkout.Dir, trust.Real(dir))
		inWorkspace, inHome = beneath(inWorkspace, s.subject.Checkout.Dir, dir), beneath(inHome, homeAt, dir)
	}
	return inWorkspace, inHome
}

// interpreters names the programs in the first line of the agent's, if that is a script.
func (s *session) interpreters() (names []string) {
	for _, program := range s.programs() {
		file, err := os.Open(program)
		if err != nil {
			continue
		}
		line, _ := bufio.NewReader(io.LimitReader(file, 256)).ReadString('\n')
		file.Close()
		if words, isScript := strings.CutPrefix(line, "#!"); isScript {
			for word := range strings.FieldsSeq(words) {
				names = append(names, filepath.Base(word))
			}
		}
	}
	return names
}
