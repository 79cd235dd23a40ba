// Package carry is what the wrapped steps of one job leave for the later ones.
// It lies in the runner's temporary directory, which no sandbox sees and which
// the runner empties after the job.
package carry

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/fumehood/fumehood/runner"
)

const (
	dirName   = "fumehood-job"
	stateName = "state.json"
	// maxVariables bounds Env and Path together, well below what execve takes.
	maxVariables = 1 << 20
)

// State is what is carried beside the files. The values may hold any bytes.
type State struct {
	Job   string
	Masks [][]byte
	Env   map[string][]byte // from GITHUB_ENV
	Path  []byte            // the lines of GITHUB_PATH

	dir string
}

// Load returns what the job's earlier steps left, or nil if there is no runner.
func Load() (*State, error) {
	temp := os.Getenv("RUNNER_TEMP")
	if !filepath.IsAbs(temp) {
		return nil, nil
	}
	fresh := &State{dir: filepath.Join(temp, dirName), Env: map[string][]byte{}}
	for _, name := range []string{"GITHUB_REPOSITORY", "GITHUB_RUN_ID", "GITHUB_RUN_ATTEMPT", "GITHUB_JOB", "RUNNER_TRACKING_ID"} {
		fresh.Job += os.Getenv(name) + "\n"
	}
	saved := &State{dir: fresh.dir, Env: map[string][]byte{}}
	data, err := os.ReadFile(filepath.Join(fresh.dir, stateName))
	if err == nil {
		err = json.Unmarshal(data, saved)
	}
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("reading what earlier steps left: %w; remove %s", err, fresh.dir)
	case saved.Job == fresh.Job:
		return saved, nil
	}
	// A runner cannot remove all that a step can make, and no job may get another's files.
	return fresh, runner.RemoveKept(fresh.dir)
}

// Save keeps the state for the next step.
func (s *State) Save() error {
	data, err := json.Marshal(s)
	if err == nil {
		err = os.MkdirAll(s.dir, 0o700)
	}
	temp := filepath.Join(s.dir, rand.Text())
	if err == nil {
		err = os.WriteFile(temp, data, 0o600)
	}
	if err == nil {
		err = os.Rename(temp, filepath.Join(s.dir, stateName))
	}
	return err
}

// Files returns the directory for the changes to a checkout and to HOME. It is
// this process's alone until release is called.
func (s *State) Files(checkout string) (dir string, release func() error, err error) {
	if err := s.Save(); err != nil { // or the next step would take the files for another job's
		return "", nil, err
	}
	dir = filepath.Join(s.dir, fmt.Sprintf("%.8x", sha256.Sum256([]byte(checkout))))
	release, err = lock(dir + ".lock")
	return dir, release, err
}

// Add takes in what a step wrote to GITHUB_ENV and GITHUB_PATH.
func (s *State) Add(env map[string]string, path string) error {
	size := len(s.Path) + len(path)
	for name, value := range s.Env {
		if _, replaced := env[name]; !replaced {
			size += len(name) + len(value)
		}
	}
	hasNUL := strings.Contains(path, "\x00")
	for name, value := range env {
		size, hasNUL = size+len(name)+len(value), hasNUL || strings.Contains(name+value, "\x00")
	}
	if size > maxVariables || hasNUL {
		return errors.New("a job's GITHUB_ENV and GITHUB_PATH may hold 1 MiB together, and no NUL byte; pass such data in a file")
	}
	for name, value := range env {
		s.Env[name] = []byte(value)
	}
	if path != "" {
		s.Path = append(s.Path, path+"\n"...)
	}
	return nil
}
