// Package gate looks at a program before its first instruction, and decides on it.
package gate

import (
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/runner/internal/osutil"
	"github.com/fumehood/fumehood/runner/internal/stage"
	"github.com/fumehood/fumehood/runner/internal/tree"
	"github.com/fumehood/fumehood/runner/internal/wire"
)

// Gate decides on programs.
type Gate struct {
	allow, deny, ask []boundRule
	tree             *tree.Guard
	changeable       []string
	paths            wire.Paths
}

// A boundRule is a rule with the file that its name gave when the command started.
type boundRule struct {
	wire.Rule
	paths []string // where the file was found, and its real path
	forms []form
}

// A form is one way in which a rule's program appears at the gate. A binary has
// one. A script appears as its interpreter, and with env as the one that finds.
type form struct {
	file   identity
	script bool
	lead   []string // the arguments before the script's path
	applet string   // the path that names the program, if file is many
}

// New binds the rules to the files that their names give now.
func New(p *wire.Plan, s *wire.Command, guard *tree.Guard) *Gate {
	bind := func(rules []wire.Rule) (bound []boundRule) {
		for _, r := range rules {
			bound = append(bound, bindRule(r, s))
		}
		return bound
	}
	g := &Gate{bind(p.Allow), bind(p.Deny), bind(p.Ask), guard, p.Changeable(), p.Paths}
	// The command needs no rule, also where env starts its interpreter.
	if len(g.allow) > 0 {
		if command := bindRule(wire.Rule{s.Args[0]}, s); len(command.forms) > 1 {
			g.allow = append(g.allow, command)
		}
	}
	return g
}

func bindRule(r wire.Rule, s *wire.Command) boundRule {
	b := boundRule{Rule: r}
	found, err := stage.LookPath(s.Env, r[0])
	if err != nil {
		return b
	}
	if !path.IsAbs(found) {
		found = path.Join(s.Dir, found)
	}
	resolved, _ := filepath.EvalSymlinks(found)
	b.paths = []string{found, resolved}
	add := func(file string, f form) {
		if f.file, err = identify(file); err == nil {
			if isMultiCall(file, f.file, s.Env) {
				f.applet = file
			}
			b.forms = append(b.forms, f)
		}
	}
	interpreter, option := shebang(found)
	if interpreter == "" {
		add(found, form{})
		return b
	}
	f := form{script: true}
	if option != "" {
		f.lead = []string{option}
	}
	add(interpreter, f)
	if words := strings.Fields(strings.TrimPrefix(option, "-S")); path.Base(interpreter) == "env" && len(words) > 0 {
		if file, err := stage.LookPath(s.Env, words[0]); err == nil {
			add(file, form{script: true, lead: words[1:]})
		}
	}
	return b
}

// shebang reads a script's first line as the kernel does.
func shebang(name string) (interpreter, option string) {
	file, err := os.Open(name)
	if err != nil {
		return "", ""
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 256))
	line, _, _ := strings.Cut(string(head), "\n")
	line, ok := strings.CutPrefix(line, "#!")
	if !ok {
		return "", ""
	}
	line = strings.Trim(line, " \t") + " "
	end := strings.IndexAny(line, " \t")
	return line[:end], strings.Trim(line[end:], " \t")
}

// argsOf returns the arguments that c passes to the rule's very file, if runs
// takes it for the rule's program.
func (r boundRule) argsOf(c Program, runs func(form, Program) bool) ([]string, bool) {
	for _, f := range r.forms {
		args, n := c.Args[1:], len(f.lead)
		switch {
		case f.file != c.identity, !runs(f, c):
		case !f.script:
			return args, true
		// The interpreter opens the script later, so it is not enough that the
		// path leads there now: it must be one that the command cannot change.
		case len(args) > n && slices.Equal(args[:n], f.lead) && slices.Contains(r.paths, c.absolute(args[n])) && !strings.Contains(args[n], ".."):
			return args[n+1:], true
		}
	}
	return nil, false
}

func (r boundRule) allows(c Program) bool {
	args, ok := r.argsOf(c, form.surelyRuns)
	if ok && !r.forms[0].script {
		// Any file may go by the name that it is called by.
		called, name, file := calledName(c.Args[0]), path.Base(r.program()), path.Base(c.File)
		ok = called == name || (called == file && strings.HasPrefix(file, name))
	}
	return ok && r.covers(args)
}

// names reports whether c is the rule's file or goes by its name.
func (r boundRule) names(c Program) bool {
	if inner := c.unwrapped(); len(inner) < len(c.Args) && c.Script == "" {
		chosen := c
		if chosen.Args = inner; r.names(chosen) {
			return true
		}
	}
	if args, ok := r.argsOf(c, form.mayRun); ok {
		return r.begins(args)
	}
	isNamed := func(file string) bool { return path.Base(file) == path.Base(r.program()) }
	if c.Script != "" && isNamed(c.Script) {
		return r.begins(c.Args[slices.Index(c.Args[1:], c.called)+2:]) // those after the script's path
	}
	return slices.ContainsFunc([]string{c.File, c.called, c.Args[0]}, isNamed) && r.begins(c.Args[1:])
}

// Judge returns the verdict on a program, or none if the caller must be asked.
func (g *Gate) Judge(c Program, isCommand bool) (verdict, reason string) {
	for _, r := range g.deny {
		if r.names(c) {
			return wire.Refused, fmt.Sprintf("deny-exec %q", r.Rule)
		}
	}
	for _, r := range g.ask {
		if r.names(c) {
			return "", fmt.Sprintf("ask-exec %q", r.Rule)
		}
	}
	switch {
	case isCommand, slices.ContainsFunc(g.allow, func(r boundRule) bool { return r.allows(c) }):
	case len(g.allow) > 0:
		return wire.Refused, "no allow-exec rule covers it"
	case len(g.deny)+len(g.ask) > 0 && c.disguised():
		return wire.Refused, "the dynamic loader and files without a name would get around deny-exec and ask-exec"
	}
	return wire.Allowed, ""
}

func (c Program) disguised() bool {
	name := path.Base(c.File)
	return strings.HasPrefix(c.File, "/memfd:") || (strings.HasPrefix(name, "ld-") && strings.Contains(name, ".so"))
}

// ChangedFile finds a file that c names and that has changed without leave.
func (g *Gate) ChangedFile(c Program) (wire.Violation, bool) {
	for _, word := range append(c.words(), c.File) {
		file := c.absolute(word)
		if alias := g.paths.Alias; alias != "" && osutil.Within(file, alias) {
			file = g.paths.Workspace + file[len(alias):]
		}
		if v, ok := g.tree.Check(file); ok {
			return v, true
		}
	}
	return wire.Violation{}, false
}
