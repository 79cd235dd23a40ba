package cli

import (
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/policy"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	helpWidth  = 80
	helpIndent = "        "
)

// explainFlagsBelowTheirNames lays out the help of root and its commands. Beside
// the longest name, an explanation would have half a terminal left.
func explainFlagsBelowTheirNames(root *cobra.Command) {
	cobra.AddTemplateFunc("flagHelp", flagHelp)
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages", " | flagHelp"))
}

// flagHelp groups a long list by task.
func flagHelp(flags *pflag.FlagSet) string {
	const few = 12
	var rest []*pflag.Flag
	flags.VisitAll(func(f *pflag.Flag) { rest = append(rest, f) })
	long := len(rest) > few
	var grouped strings.Builder
	for _, group := range policy.Groups() {
		title := "\n" + group.Title + ":\n"
		for _, name := range group.Names {
			if f := flags.Lookup(name); f != nil && long {
				grouped.WriteString(title + explain(f))
				title, rest = "", slices.DeleteFunc(rest, func(other *pflag.Flag) bool { return other == f })
			}
		}
	}
	var help strings.Builder
	for _, f := range rest {
		help.WriteString(explain(f))
	}
	return help.String() + grouped.String()
}

func explain(f *pflag.Flag) string {
	arg, usage := pflag.UnquoteUsage(f)
	name := strings.TrimSpace("--" + f.Name + " " + arg)
	if f.Shorthand != "" {
		name = "-" + f.Shorthand + ", " + name
	}
	if f.Value.Type() == "string" && f.DefValue != "" {
		usage += " (default: " + f.DefValue + ")"
	}
	return "  " + name + "\n" + wrap(usage)
}

func wrap(text string) (lines string) {
	line := ""
	for word := range strings.FieldsSeq(text) {
		if line != "" && len(helpIndent+line+" "+word) > helpWidth {
			lines, line = lines+helpIndent+line+"\n", ""
		}
		line = strings.TrimSpace(line + " " + word)
	}
	return lines + helpIndent + line + "\n"
}
