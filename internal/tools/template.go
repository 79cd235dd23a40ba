package tools

import (
	"fmt"
	"slices"
	"strings"
)

// template is one argument of a tool's command.
type template []piece

// piece is literal text or, if param is set, the place of a value.
type piece struct {
	text  string
	param *param
}

func (t template) uses(name string) bool {
	return slices.ContainsFunc(t, func(p piece) bool { return p.param != nil && p.param.name == name })
}

// free reports whether the model, not the operator, chooses the piece's text.
func (p piece) free() bool {
	return p.param != nil && (p.param.kind == stringKind || p.param.kind == pathKind)
}

// literal returns the argument if it holds no value.
func (t template) literal() (text string, ok bool) {
	for _, p := range t {
		if p.param != nil {
			return "", false
		}
		text += p.text
	}
	return text, true
}

// command reads a tool's run, and refuses one that would let a value be more
// than an argument.
func (d *document) command(f field, ps params, wasm bool) []template {
	var command []template
	items := d.items(f, "[go, vet, ./...], because no shell splits it")
	for i, item := range items {
		arg := d.template(item, ps)
		command = append(command, arg)
		text, fixed := arg.literal()
		free := slices.IndexFunc(arg, piece.free)
		before, _ := arg[:max(free, 0)].literal()
		switch {
		case i == 0 && !wasm && (!fixed || text == ""):
			d.fail(item, "the first item of run is the program, and cannot be empty or hold a parameter")
		case strings.ContainsRune(d.text(item), 0):
			d.fail(item, "an argument cannot hold a NUL character")
		case before == "-" || before == "--":
			d.fail(item, "the parameter %s would name an option; make it an enum", arg[free].param.name)
		}
	}
	for _, vs := range ps.samples() {
		if err := refuseCode(command, vs); err != nil {
			d.fail(f, `%v; pass it as an argument, as in [sh, -c, 'wc -l "$1"', sh, "{file}"]`, err)
		}
	}
	return command
}

// samples returns calls in which each value of each enum and boolean occurs.
// Not every combination does, so a call is checked again.
func (ps params) samples() (calls []values) {
	count := 2
	for _, p := range ps {
		count = max(count, len(p.values))
	}
	for i := range count {
		vs := values{}
		for _, p := range ps {
			choices := p.values
			if p.kind == booleanKind {
				choices = []string{"true", "false"}
			} else if len(choices) == 0 {
				choices = []string{"1"}
			}
			vs[p.name] = choices[i%len(choices)]
		}
		calls = append(calls, vs)
	}
	return calls
}

// template splits an argument at each {name}. ${name} is left to a script,
// and {{name}} is a literal {name}.
func (d *document) template(f field, ps params) template {
	var t template
	text, done := d.text(f), 0
	for end := range len(text) {
		if text[end] != '}' {
			continue
		}
		start := strings.LastIndexAny(text[:end], "{}")
		if start < 0 || text[start] != '{' || !isName(text[start+1:end]) || strings.HasSuffix(text[:start], "$") {
			continue
		}
		name := text[start+1 : end]
		if strings.HasSuffix(text[:start], "{") && strings.HasPrefix(text[end+1:], "}") {
			t = append(t, piece{text: text[done:start] + name})
		} else if p := ps.find(name); p == nil {
			d.fail(f, "{%s} is not among the tool's params; declare it, or write {{%[1]s}} for the text itself", name)
		} else {
			t = append(t, piece{text: text[done:start]}, piece{param: p})
		}
		done = end + 1
	}
	t = slices.DeleteFunc(append(t, piece{text: text[done:]}), func(p piece) bool { return p == piece{} })
	if len(t) > 1 && slices.ContainsFunc(t, func(p piece) bool { return p.param != nil && p.param.flag != "" }) {
		d.fail(f, "a boolean with a flag must be a whole argument")
	}
	return t
}

// expand fills a command with checked values. Each template gives exactly one
// argument, except that a flag which is off gives none.
func expand(command []template, vs values) ([]string, error) {
	var argv []string
	for _, t := range command {
		if t.isOff(vs) {
			continue
		}
		arg, err := t.expand(vs)
		if err != nil {
			return nil, err
		}
		argv = append(argv, arg)
	}
	return argv, refuseCode(command, vs)
}

func (t template) isFlag() bool { return len(t) == 1 && t[0].param != nil && t[0].param.flag != "" }

func (t template) isOff(vs values) bool { return t.isFlag() && vs[t[0].param.name] != "true" }

func (t template) expand(vs values) (string, error) {
	if t.isFlag() {
		return t[0].param.flag, nil
	}
	arg := ""
	for _, p := range t {
		if p.param == nil {
			arg += p.text
			continue
		}
		value := vs[p.param.name]
		switch {
		case arg != "" || value == "" || p.param.kind == enumKind:
		case p.param.kind == pathKind && strings.ContainsAny(value[:1], "-+@"):
			value = "./" + value // the same file, but neither an option nor a file of options
		case value[0] == '-':
			return "", fmt.Errorf(`%s cannot begin with "-", which the program would take for an option`, p.param.name)
		}
		arg += value
	}
	return arg, nil
}
