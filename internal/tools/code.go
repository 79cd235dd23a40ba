package tools

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A language says where a well-known program takes code from its arguments.
// All its texts are regular expressions.
type language struct {
	programs string
	code     string // an option whose value is code: the rest of it, or else the next operand
	file     string // an option that names a file of code, in place of the first operand
	valued   string // an option whose value, the next argument, is neither
	operands operands
	// passesOn matches code that runs its own arguments.
	passesOn string
}

// operands says what a program takes its arguments for when they are no options.
type operands int

const (
	data       operands = iota
	firstCode           // the first is code
	aCommand            // they are a program and its arguments
	restIsCode          // all after a code option are code
	allCode
)

const (
	shellPassesOn = `\beval\b|(?:^|[;&|]\s|\n)\s*(?:exec\s+)?"?\$\{?[1-9]|\s-\w*[ce]\s+(?:"[^"]*)?\$\{?[1-9@*]|\(\([^)]*\$\{?[1-9]|\|\s*(?:ba|da|z)?sh\s*(?:$|[;&|])`
	evaluates     = `\beval\b|\b(?:exec|execSync|system|popen|Function|load)\s*\(.*(?i:argv|arg\[)|shell\s*=\s*True`
	codeVariables = `(?:BASH_ENV|ENV|PS4|PROMPT_COMMAND|BASH_FUNC_\S*|NODE_OPTIONS|PERL5OPT|RUBYOPT|MAKEFLAGS|GOFLAGS|LD_PRELOAD|\w*(?:PAGER|EDITOR|_COMMAND|EXTERNAL_DIFF))=`
)

var languages = []language{
	{programs: `r?(?:a|ba|da|k|mk|pdk|lk|z|ya|po|hu|t?c)?sh`, code: `[-+]\w*c\w*`, valued: `[-+]\w*[oO]\w*|--(?:rcfile|init-file|emulate)`, passesOn: shellPassesOn},
	{programs: `fish|nu|elvish|xonsh|su|runuser|flock|script|npx|expect|psql`, code: `-[a-zA-Z]*[cC]|--(?:init-|session-)?command|--commands|--call`, passesOn: evaluates},
	{programs: `(?:i?python|pypy)[\d.]*[a-z]?`, code: `-[bBdEiIOPqRsSuvx]*c`, passesOn: evaluates},
	{programs: `node|nodejs|bun|tsx|ts-node|zx|qjs`, code: `-[a-z]*[ep]|--(?:eval|print|import|loader|experimental-loader)`, passesOn: evaluates},
	{programs: `perl|j?ruby`, code: `-\w*[eE]|-[mMF]`, passesOn: evaluates},
	{programs: `php`, code: `-[a-z]*[rBRE]|--run|--process-(?:begin|code|end)`, passesOn: evaluates},
	{programs: `lua|luajit|Rscript|R|julia|groovy|scala|elixir|racket|raku|ghc|osascript|mysql`, code: `-[eE]|--(?:eval|print|execute)`, passesOn: evaluates},
	{programs: `deno`, code: `eval|--eval`},
	{programs: `gdb|vim?|nvim|emacs|erl|guile`, code: `--?(?:i?ex|eval-command|eval|cmd|c)|\+`},
	{programs: `g?make`, code: `-E|--eval`},
	{programs: `npm|pnpm`, code: `-c|--call`},
	{programs: `git`, code: `--(?:exec|extcmd|upload-pack|receive-pack|open-files-in-pager)|(?i:alias\.[^=]*|[\w.]*(?:pager|editor|command|cmd|external|textconv|fsmonitor))=|foreach`},
	{programs: `tar|rg|go|find`, code: `--(?:to-command|checkpoint-action|use-compress-program)|--pre\b|--?(?:toolexec|vettool|execdir|exec)\b`},
	{programs: `pwsh|powershell`, code: `(?i)--?(?:c|co|com|comm|comma|comman|command|e|ec|enc|encodedcommand)\b`, operands: restIsCode},
	{programs: `env`, code: `-[iv]*S|--split-string`, operands: restIsCode},
	{programs: `[gmn]?awk`, code: `-e|--source`, file: `-[fE]|--file`, valued: `-[vFil]|--(?:assign|field-separator)`, operands: firstCode},
	{programs: `g?sed`, code: `-[nrEsuz]*e|--expression`, file: `-[nrEsuz]*f|--file`, valued: `-l`, operands: firstCode},
	{programs: `ssh|watch|parallel|eval|timeit|hyperfine`, operands: allCode},
	{programs: `env`, code: codeVariables, valued: `-[uC]`, operands: aCommand},
	{programs: `timeout|nice|ionice|nohup|setsid|stdbuf|time|taskset|xargs|sudo|doas|busybox|toybox|strace`, valued: `-[aIknPsu]|--signal`, operands: aCommand},
}

// expressions holds the tables' expressions, which are compiled when they are needed.
var expressions sync.Map

func compiled(expression string) *regexp.Regexp {
	re, ok := expressions.Load(expression)
	if !ok {
		re = regexp.MustCompile(expression)
		expressions.Store(expression, re)
	}
	return re.(*regexp.Regexp)
}

func begins(text, expression string) bool {
	return expression != "" && compiled(`^(?:`+expression+`)`).MatchString(text)
}

func is(text, expression string) bool { return expression != "" && begins(text, `(?:`+expression+`)$`) }

// argument is a word of a command, and the parameter that lets the model choose it, if any.
type argument struct {
	text string
	free *param
}

// refuseCode fails if, with these values, a parameter's text would be code for
// the tool's program or for one that it starts.
func refuseCode(command []template, vs values) error {
	var args []argument
	for _, t := range command {
		if t.isOff(vs) {
			continue
		}
		var arg argument
		arg.text, _ = t.expand(vs) // its refusals are the caller's to report
		if i := slices.IndexFunc(t, piece.free); i >= 0 {
			arg.free = t[i].param
		}
		args = append(args, arg)
	}
	started := map[int]bool{0: true} // the arguments that are known to be programs
	for i, program := range args {
		name := strings.TrimRight(strings.TrimSuffix(path.Base(program.text), ".exe"), "0123456789.")
		for _, l := range languages {
			// An interpreter counts wherever it stands, but "watch" and "env" are also plain words.
			isWord := l.operands == aCommand || l.operands == allCode && name != "timeit"
			if program.free != nil || isWord && !started[i] || !is(name, l.programs) {
				continue
			}
			p, next := l.codeAmong(args[i+1:])
			if p != nil {
				return fmt.Errorf("the parameter %s would be run as code by %s", p.name, program.text)
			}
			if next >= 0 {
				started[i+1+next] = true
			}
		}
		if p := makeVariableAmong(args[i+1:], vs); p != nil && is(name, `g?make`) {
			return fmt.Errorf("the parameter %s would be run as code by make, which hands its variables to a shell", p.name)
		}
	}
	return nil
}

// makeVariableAmong returns the first parameter that sets a variable, unless
// the operator names the variable and its value is one plain word.
func makeVariableAmong(args []argument, vs values) *param {
	for _, arg := range args {
		if arg.free != nil && strings.Contains(arg.text, "=") && (strings.Contains(vs[arg.free.name], "=") || !is(arg.text, `[\w-]+=[\w./:@+,-]*`)) {
			return arg.free
		}
	}
	return nil
}

// codeAmong returns the first parameter that l takes for code. If l starts a
// program, it also returns where that is named, and otherwise -1.
func (l language) codeAmong(args []argument) (_ *param, program int) {
	expected := l.operands != data && l.operands != restIsCode // the next operand is code
	forGood, skip := l.operands == allCode, 0
	for i, arg := range args {
		isOption := begins(arg.text, `[-+]`)
		switch isCode := begins(arg.text, l.code); {
		case skip > 0:
			skip--
			continue
		case arg.free != nil && (isCode || forGood):
			return arg.free, -1
		case isCode && l.operands != aCommand:
			expected, forGood = is(arg.text, l.code) && !strings.HasSuffix(arg.text, "="), forGood || l.operands == restIsCode
		case begins(arg.text, l.file):
			expected = false
		case !expected:
		case l.operands == aCommand && is(arg.text, `\w+=(?s:.*)|[\d.,-]+[smhd]?`) && (arg.free == nil || strings.Contains(arg.text, "=")):
		case arg.free != nil && (l.operands != aCommand || arg.free.kind != pathKind) && (!isOption || l.operands == data):
			return arg.free, -1
		case isOption:
		case l.operands == aCommand:
			return nil, i
		default:
			expected, forGood = false, forGood || l.passesOn != "" && compiled(l.passesOn).MatchString(arg.text)
		}
		if is(arg.text, l.valued) {
			if skip = 1; !strings.HasPrefix(arg.text, "--") { // a shell takes a value for each o in "-oo"
				skip = max(1, strings.Count(strings.ToLower(arg.text), "o"))
			}
		}
	}
	return nil, -1
}
