package toolchain

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// PinAgent returns the program behind an agent's shim, and puts its interpreter
// first on PATH if that is a shim too. A shim asks the checkout what to
// run, and a line such as "nodejs path:./x" would replace the agent.
func (s *Set) PinAgent(ctx context.Context, program string) (string, error) {
	pinned, err := s.behindShim(ctx, program)
	if err != nil {
		return "", err
	}
	if pinned != program && !s.host.ForAgent { // a command is looked up on PATH
		s.putFirst(pinned)
	}
	if shim := s.lookPath(interpreter(pinned)); s.shims[filepath.Dir(shim)] != "" {
		behind, err := s.behindShim(ctx, shim)
		if err != nil {
			return "", err
		}
		s.putFirst(behind)
	}
	return pinned, nil
}

func (s *Set) putFirst(program string) {
	s.path = slices.Insert(s.path, 0, pathEntry{dir: filepath.Dir(program), shown: true})
	s.notef("%s is %s whatever version the checkout asks for, since the agent itself runs by it", filepath.Base(program), program)
}

// behindShim asks the manager, from a directory that no checkout has a say in.
func (s *Set) behindShim(ctx context.Context, program string) (string, error) {
	dir, name := filepath.Dir(program), filepath.Base(program)
	manager := s.shims[dir]
	if manager == "" {
		return program, nil
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, cmp.Or(s.lookPath(manager), filepath.Join(dir, "../bin", manager)), "which", name)
	cmd.Dir, cmd.Env = "/", s.host.Boundary.Environ()
	out, _ := cmd.Output() // the answer is checked
	found := strings.TrimSpace(string(out))
	if !s.isHosts(found) || !isProgram(found) || filepath.Dir(found) == dir {
		return "", fmt.Errorf("%s is a shim, which would let the checkout choose the agent, and \"%s which %s\" names no program outside a checkout; "+
			"set a global version, or put the program's own directory first on PATH", program, manager, name)
	}
	return found, nil
}

// interpreter returns what a script has env look up on PATH, or "".
func interpreter(program string) string {
	file, err := os.Open(program)
	if err != nil {
		return ""
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 256))
	line, _, _ := strings.Cut(string(head), "\n")
	words := slices.DeleteFunc(strings.Fields(strings.TrimPrefix(line, "#!")), func(word string) bool { return word[0] == '-' || strings.Contains(word, "=") })
	if !strings.HasPrefix(line, "#!") || len(words) < 2 || filepath.Base(words[0]) != "env" {
		return ""
	}
	return words[1]
}
