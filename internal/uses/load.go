package uses

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/uses/expr"
)

// The limits on composite Actions. The depth is GitHub's own.
const (
	maxDepth   = 10
	maxActions = 100
)

// Action is one that can run, with all that it uses.
type Action struct {
	Reference
	Dir      string          // in the sandbox
	Defaults map[string]text // of the inputs that its caller leaves out

	// A JavaScript Action has these,
	Node            string
	Pre, Main, Post text
	PreIf, PostIf   text
	// and a composite one these.
	Steps   []Step
	Outputs map[string]text
}

// Files are those of an Action's repository or directory.
type Files struct {
	Root *os.Root
	At   string // where the sandbox sees them
	Path string // of the Action among them
}

// Exist reports whether there is anything at Path.
func (f Files) Exist() bool { return f.has("") }

func (f Files) has(name text) bool {
	_, err := f.Root.Stat(path.Join(f.Path, string(name)))
	return err == nil
}

// Host is what [Load] needs of the supervisor.
type Host interface {
	Fetch(Reference) (Files, error)
	// Node returns the program for a runtime such as node24.
	Node(runtime string) (string, error)
	Note(message string)
}

// Load reads an Action and those that it uses. It refuses now whatever could not
// be run later. The values of with may hold expressions.
func Load(host Host, name string, with map[string]string) (*Action, error) {
	given := texts(with)
	if err := checkTemplates("the input", given); err != nil {
		return nil, err
	}
	return (&loader{Host: host}).load(name, given, 1)
}

func texts(values map[string]string) map[string]text {
	all := map[string]text{}
	for name, value := range values {
		all[name] = text(value)
	}
	return all
}

type loader struct {
	Host
	count int
}

func (l *loader) load(name string, with map[string]text, depth int) (a *Action, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
	}()
	if l.count++; depth > maxDepth || l.count > maxActions {
		return nil, fmt.Errorf("an Action may use others %d deep, and %d in all; see whether one uses itself", maxDepth, maxActions)
	}
	reference, err := ParseReference(name)
	if err != nil {
		return nil, err
	}
	if depth > 1 && strings.EqualFold(reference.Repository, "actions/checkout") && with["repository"]+with["path"] == "" {
		l.Note(name + " is passed over, since the workspace holds the tree under review")
		return nil, nil
	}
	if depth > 1 && reference.Repository == "" && !fs.ValidPath(path.Clean(name)) {
		return nil, errors.New("a step may use only a directory of the checkout")
	}
	files, err := l.Fetch(reference)
	if err != nil {
		return nil, err
	}
	m, err := readMetadata(files.Root.FS(), files.Path)
	if err != nil {
		return nil, err
	}
	a = &Action{Reference: reference, Dir: path.Join(files.At, files.Path), Defaults: l.defaults(name, m, with)}
	switch using := strings.ToLower(string(m.Runs.Using)); {
	case using == "docker":
		return nil, errDocker
	case using == "composite":
		err = l.composite(a, m, depth)
	case strings.HasPrefix(using, "node") && strings.Trim(using[len("node"):], "0123456789") == "":
		err = l.javaScript(a, m, files, using)
	default:
		err = fmt.Errorf("runs.using is %.40q; only JavaScript and composite Actions can run", using)
	}
	if err != nil {
		return nil, err
	}
	if err := checkTemplates("the default of the input", a.Defaults); err != nil {
		return nil, fmt.Errorf("%w; give that input a value", err)
	}
	return a, nil
}

func (l *loader) defaults(action string, m *metadata, with map[string]text) map[string]text {
	defaults := map[string]text{}
	for name, input := range m.Inputs {
		defaults[strings.ToLower(name)] = input.Default
	}
	for _, name := range slices.Sorted(maps.Keys(with)) {
		if _, declared := defaults[strings.ToLower(name)]; !declared {
			l.Note(fmt.Sprintf("%s declares no input %s", action, name))
		}
		delete(defaults, strings.ToLower(name))
	}
	return defaults
}

func (l *loader) javaScript(a *Action, m *metadata, files Files, runtime string) (err error) {
	r := m.Runs
	a.Pre, a.Main, a.Post, a.PreIf, a.PostIf = r.Pre, r.Main, r.Post, cmp.Or(r.PreIf, "always()"), cmp.Or(r.PostIf, "always()")
	if a.Main == "" {
		return errors.New("runs.main is missing")
	}
	for _, script := range []text{a.Pre, a.Main, a.Post} {
		if !files.has(script) {
			return fmt.Errorf("its script %s is not among its files; name a version that has been built", script)
		}
	}
	if err := cmp.Or(checkCondition("pre-if", a.PreIf), checkCondition("post-if", a.PostIf)); err != nil {
		return err
	}
	a.Node, err = l.Node(runtime)
	return err
}

func (l *loader) composite(a *Action, m *metadata, depth int) error {
	a.Steps, a.Outputs = m.Runs.Steps, map[string]text{}
	for name, output := range m.Outputs {
		a.Outputs[name] = output.Value
	}
	for i := range a.Steps {
		if err := l.step(&a.Steps[i], depth); err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	return checkTemplates("the output", a.Outputs)
}

func (l *loader) step(s *Step, depth int) error {
	err := cmp.Or(checkCondition("if", s.If), checkTemplates("the variable", s.Env), checkTemplates("the input", s.With),
		checkTemplates("its", map[string]text{"run": s.Run, "shell": s.Shell, "working-directory": s.WorkingDirectory, "continue-on-error": s.ContinueOnError}))
	switch {
	case err != nil:
	case (s.Run == "") == (s.Uses == ""):
		err = errors.New("it needs either run or uses")
	case s.Uses != "":
		s.Action, err = l.load(string(s.Uses), s.With, depth+1)
	case !strings.Contains(string(s.Shell), "${{"):
		_, _, err = shellCommand(string(s.Shell))
	}
	return err
}

func checkTemplates(what string, templates map[string]text) error {
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		if _, err := expr.Parse(string(templates[name]), contextNames()); err != nil {
			return fmt.Errorf("%s %s: %w", what, name, err)
		}
	}
	return nil
}

func checkCondition(key string, condition text) error {
	if _, err := expr.ParseCondition(string(condition), contextNames()); err != nil {
		return fmt.Errorf("its %s: %w", key, err)
	}
	return nil
}
