package audit

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/fumehood/fumehood/internal/textfile"
)

// Filter picks records; the zero value picks all.
type Filter struct {
	Kinds   []Kind
	Trouble bool   // only alerts and refusals
	Grep    string // only records that hold this, in any case
	Full    bool   // show tools' parameters and results whole
}

func (f Filter) picks(r record[string]) bool {
	return (len(f.Kinds) == 0 || slices.Contains(f.Kinds, r.Kind)) &&
		(!f.Trouble || r.Alert != "" || r.Decision == Refused) &&
		(f.Grep == "" || strings.Contains(strings.ToLower(describe(r, true)), strings.ToLower(f.Grep)))
}

// Timeline writes a line for each record that f picks.
func Timeline(dst io.Writer, dir *os.Root, f Filter) error {
	var start time.Time
	var failed error
	_, err := walk(dir, func(r record[string]) {
		if r.Seq == 1 {
			start = r.Time
		}
		if failed == nil && f.picks(r) {
			_, failed = fmt.Fprintf(dst, "%9.3fs  %-9s  %s\n", r.Time.Sub(start).Seconds(), oneLine(string(r.Kind)), describe(r, f.Full))
		}
	})
	return cmp.Or(failed, err)
}

func describe(r record[string], full bool) string {
	var parts []string
	add := func(format, value string) {
		if value != "" {
			parts = append(parts, fmt.Sprintf(format, oneLine(value)))
		}
	}
	content := func(s string) string {
		if short := []rune(s); !full && len(short) > 120 {
			return string(short[:120]) + "..."
		}
		return s
	}
	add("ALERT %s:", string(r.Alert))
	add("[%s]", r.Source)
	if r.Program != 0 {
		add("#%s", fmt.Sprint(r.Program))
	}
	if r.Kind == Exec {
		parts = append(parts, textfile.Words(r.Args))
		add("(%s)", strings.TrimSpace(r.Subject+" "+r.Script)+" in "+r.Dir)
	} else {
		add("%s", r.Subject)
		add("%s", textfile.Words(r.Args))
	}
	add("%s", content(r.Input))
	add("-> %s", content(r.Output))
	if r.Decision != "allowed" {
		add("%s", r.Decision)
	}
	add("(%s)", r.Reason)
	add("%s", ending(r))
	return strings.Join(parts, " ")
}

func ending(r record[string]) string {
	var parts []string
	if r.Status != nil {
		parts = append(parts, fmt.Sprint("status ", *r.Status))
	}
	if r.Duration > 0 {
		parts = append(parts, "after "+r.Duration.Round(100*time.Microsecond).String())
	}
	return strings.Join(parts, " ")
}

func oneLine(s string) string { return strings.ReplaceAll(textfile.Printable(s), "\n", `\n`) }

type process struct {
	line     string
	parent   *process
	children []*process
	shown    bool
}

// Tree writes the programs that f picks, each under the one that started it.
func Tree(dst io.Writer, dir *os.Root, f Filter) error {
	type key struct {
		source  string
		program uint64
	}
	root := &process{shown: true}
	processes := map[key]*process{}
	_, err := walk(dir, func(r record[string]) {
		switch p := processes[key{r.Source, r.Program}]; {
		case r.Kind == Exec:
			p = &process{line: describe(r, false), parent: cmp.Or(processes[key{r.Source, r.Parent}], root)}
			p.parent.children = append(p.parent.children, p)
			processes[key{r.Source, r.Program}] = p
			for picked := f.picks(r); picked && !p.shown; p = p.parent {
				p.shown = true
			}
		case r.Kind == Exit && p != nil:
			p.line += " " + ending(r)
		}
	})
	return cmp.Or(root.writeChildren(dst, ""), err)
}

// maxIndent keeps a long chain of programs from growing the output quadratically.
const maxIndent = 120

func (p *process) writeChildren(dst io.Writer, indent string) error {
	shown := slices.DeleteFunc(p.children, func(c *process) bool { return !c.shown })
	for i, child := range shown {
		branch, below := "|- ", "|  "
		if i == len(shown)-1 {
			branch, below = "`- ", "   "
		}
		if len(indent) >= maxIndent {
			below = ""
		}
		if _, err := fmt.Fprintln(dst, indent+branch+child.line); err != nil {
			return err
		}
		if err := child.writeChildren(dst, indent+below); err != nil {
			return err
		}
	}
	return nil
}
