package toolchain

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/fumehood/fumehood/runner"
)

// standIns is the directory of the stand-ins for lost programs.
const standIns = "fumehood/not-shown"

// Shown is a Set that a sandbox's configuration has been given.
type Shown struct {
	*Set
	top string // where the sandbox sees the files that were written for it
}

// Show has c show the tools. It writes to dir, which is private and, in a tier
// without mounts, has to lie above the workspace.
func (s *Set) Show(c *runner.Config, dir string) (Shown, error) {
	shown := Shown{s, "/"}
	if c.Isolation == runner.Landlock {
		shown.top = dir
	}
	c.Path = strings.Join(s.shown(), ":")
	c.Programs, c.Installations = append(c.Programs, s.programs...), append(c.Installations, s.installations...)
	mount := func(name string) {
		c.Mounts = append(c.Mounts, runner.Mount{Source: filepath.Join(dir, name), Target: path.Join(shown.top, name)})
	}
	var err error
	for name, text := range s.files {
		err = errors.Join(err, write(filepath.Join(dir, name), text, 0o644))
		mount(name)
	}
	for i, e := range s.path {
		if len(e.lost) > 0 {
			err = errors.Join(err, e.writeStandIns(filepath.Join(dir, standIns, strconv.Itoa(i))))
			mount(path.Join(standIns, strconv.Itoa(i)))
		}
	}
	if err != nil {
		return shown, fmt.Errorf("preparing the host's tools: %w", err)
	}
	return shown, nil
}

// write sets the mode whatever the umask, since the command may be another user.
func write(name, text string, mode os.FileMode) error {
	return errors.Join(os.WriteFile(name, []byte(text), mode), os.Chmod(name, mode))
}

func (e pathEntry) writeStandIns(dir string) error {
	why := "'" + strings.ReplaceAll(e.why, "'", `'\''`) + "'"
	script := "#!/bin/sh\nprintf 'fumehood: %s is not run, as it would be another version than outside: %s\\n' \"${0##*/}\" " + why + " >&2\nexit 127\n"
	err := errors.Join(os.MkdirAll(dir, 0o755), os.Chmod(dir, 0o755))
	for _, name := range e.lost {
		err = errors.Join(err, write(filepath.Join(dir, name), script, 0o755))
	}
	return err
}

// Env returns the tools' variables, PATH among them, for a sandbox with these paths.
func (s Shown) Env(paths runner.Paths) (env []string) {
	checkout := cmp.Or(paths.Alias, paths.Workspace)
	all := maps.Clone(s.env)
	for name, value := range all {
		if rest, ok := s.nameInCheckout(value); ok && filepath.IsAbs(value) {
			all[name] = path.Join(checkout, rest)
		}
	}
	for variable, name := range s.fileEnv {
		all[variable] = path.Join(s.top, name)
	}
	if s.trusts {
		if all["MISE_TRUSTED_CONFIG_PATHS"] = path.Join(s.top, "mise.toml"); !s.host.ForAgent {
			all["MISE_TRUSTED_CONFIG_PATHS"] += ":" + paths.Workspace
		}
	}
	var dirs []string
	for i, e := range s.path {
		switch {
		case e.name != "" && filepath.IsAbs(e.dir) && !s.host.ForAgent:
			dirs = append(dirs, path.Join(checkout, e.name))
		case e.shown || !s.host.ForAgent:
			dirs = append(dirs, e.dir)
		}
		if len(e.lost) > 0 {
			dirs = append(dirs, path.Join(s.top, standIns, strconv.Itoa(i)))
		}
	}
	if len(dirs) > 0 {
		all["PATH"] = strings.Join(dirs, ":")
	}
	// The leak check of AddressSanitizer traces the program, which the gate does already.
	all["LSAN_OPTIONS"] = "detect_leaks=0"
	all["npm_config_update_notifier"] = "false" // or its look for a newer npm raises an alert
	for _, name := range slices.Sorted(maps.Keys(all)) {
		env = append(env, name+"="+all[name])
	}
	return env
}
