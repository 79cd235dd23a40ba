package uses

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/fumehood/fumehood/internal/actions"
)

// stateFile is how an Action's scripts pass values to its later ones.
const stateFile actions.File = "GITHUB_STATE"

// shellCommand returns the words that run a script, with {0} for its path, and
// the ending that the script's name needs.
func shellCommand(shell string) (words []string, ending string, err error) {
	switch shell = strings.TrimSpace(shell); strings.ToLower(shell) {
	case "bash":
		shell = "bash --noprofile --norc -e -o pipefail {0}"
	case "sh":
		shell = "sh -e {0}"
	case "python":
		shell = "python {0}"
	case "pwsh":
		shell, ending = "pwsh -File {0}", ".ps1"
	}
	if !strings.Contains(shell, "{0}") {
		return nil, "", fmt.Errorf("its shell is %.40q; use bash, sh, python, pwsh, or a command with {0}", shell)
	}
	return strings.Fields(shell), ending, nil
}

// script runs a step's "run", and returns its outputs.
func (f *frame) script(s Step) (map[string]string, error) {
	key, err := f.expand(map[string]text{"run": s.Run, "shell": s.Shell, "working-directory": s.WorkingDirectory})
	if err != nil {
		return nil, err
	}
	words, ending, err := shellCommand(key["shell"])
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", "step-*"+ending)
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	if _, err := file.WriteString(key["run"]); errors.Join(err, file.Close()) != nil {
		return nil, errors.New("the step's script could not be written to the temporary directory")
	}
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, "{0}", file.Name())
	}
	said, err := f.execute(words, key["working-directory"])
	return said[actions.OutputFile], err
}

// execute runs a program with command files of its own, and returns the pairs in
// them. What it adds to the variables and to PATH holds for the later programs.
func (f *frame) execute(args []string, dir string) (said map[actions.File]map[string]string, err error) {
	temp, err := os.MkdirTemp("", "commands-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(temp)
	env, files := f.environ(), []actions.File{actions.OutputFile, actions.EnvFile, actions.PathFile, stateFile}
	for _, file := range files {
		env[string(file)] = filepath.Join(temp, string(file))
	}
	// The toolkit refuses a file that is not there yet.
	for _, file := range append(files, actions.SummaryFile) {
		if err := appendTo(env[string(file)], ""); err != nil {
			return nil, err
		}
	}
	if err := os.Setenv("PATH", env["PATH"]); err != nil { // on which exec looks
		return nil, err
	}
	cmd := exec.Command(args[0], args[1:]...) //nolint:noctx // the sandbox keeps the time
	if cmd.Dir, cmd.Stdout, cmd.Stderr = dir, os.Stdout, os.Stderr; dir != "" && !filepath.IsAbs(dir) {
		cmd.Dir = filepath.Join(env["GITHUB_WORKSPACE"], dir)
	}
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	err, said = cmd.Run(), map[actions.File]map[string]string{}
	for _, file := range files {
		var readErr error
		said[file], readErr = f.takeIn(file, env[string(file)])
		err = cmp.Or(err, readErr)
	}
	return said, err
}

// takeIn reads one of a program's command files.
func (j *job) takeIn(file actions.File, path string) (map[string]string, error) {
	content, err := os.ReadFile(path)
	if err != nil || len(content) == 0 {
		return nil, err
	}
	if file == actions.PathFile {
		j.env["PATH"] = actions.PrependPath(j.env["PATH"], string(content))
		return nil, j.passOn(file, string(content)+"\n")
	}
	pairs, err := file.Parse(string(content))
	values := map[string]string{}
	for _, pair := range pairs {
		if values[pair.Name] = pair.Value; file == actions.EnvFile {
			j.env[pair.Name] = pair.Value
		}
	}
	if file == actions.EnvFile && err == nil {
		err = j.passOn(file, actions.Format(values))
	}
	return values, err
}

// passOn writes to the sandbox's own command file, which the supervisor checks.
func (j *job) passOn(file actions.File, content string) error {
	return appendTo(j.env[string(file)], content)
}

func appendTo(path, content string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Close())
}
