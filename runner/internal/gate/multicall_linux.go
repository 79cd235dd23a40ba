package gate

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/runner/internal/stage"
)

// One file may be many programs, of which the name that it is called by chooses
// one. Such a file is told from a program with aliases, like vi and vim, by being
// one of these as well.
var (
	launchers = []string{"busybox", "toybox", "coreutils", "uutils"} // they also take the name as their first argument
	staples   = []string{"cat", "ls", "env", "dd", "cp", "rm", "echo", "true", "head", "rustup"}
)

func isLauncher(name string) bool {
	return slices.ContainsFunc(launchers, func(launcher string) bool { return strings.Contains(name, launcher) })
}

// isMultiCall reports whether file is also other programs than its name says.
func isMultiCall(file string, id identity, env []string) bool {
	name := path.Base(file)
	if resolved, _ := filepath.EvalSymlinks(file); isLauncher(path.Base(resolved)) {
		return !isLauncher(name)
	}
	return !isLauncher(name) && slices.ContainsFunc(slices.Concat(launchers, staples), func(other string) bool {
		onPath, _ := stage.LookPath(env, other)
		return !strings.Contains(name, other) && (id.isAt(path.Join(path.Dir(file), other)) || id.isAt(onPath))
	})
}

func (id identity) isAt(file string) bool {
	other, err := identify(file)
	return err == nil && other == id
}

// calledName is the name by which a program is told what to be.
func calledName(arg string) string { return strings.TrimPrefix(path.Base(arg), "-") }

// unwrapped returns the arguments as the chosen program gets them: "busybox dd" is dd.
func (c Program) unwrapped() []string {
	args := slices.Clone(c.Args)
	for len(args) > 1 && isLauncher(calledName(args[0])) {
		args = args[1:]
		args[0] = strings.TrimPrefix(args[0], "--coreutils-prog=")
	}
	return args
}

// surelyRuns reports whether c is the form's program. Some files go by the first
// argument, and others by the path that was executed.
func (f form) surelyRuns(c Program) bool {
	name := path.Base(f.applet)
	return f.applet == "" || calledName(c.Args[0]) == name && (f.script || path.Base(c.called) == name || c.called == "/proc/self/exe")
}

// mayRun reports whether c can be the form's program. Some files take uu-dd or
// dd.exe for dd, so only a name that is installed beside it is known to be another.
func (f form) mayRun(c Program) bool {
	name := path.Base(f.applet)
	return f.applet == "" || slices.ContainsFunc([]string{calledName(c.Args[0]), path.Base(c.called)}, func(called string) bool {
		return called == name || strings.Contains(called, name) && !f.file.isAt(path.Join(path.Dir(f.applet), called))
	})
}
