package cli

import (
	"fmt"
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

// writeUsage explains each flag below its name: beside the longest, it would have half
// a terminal left. It is no template, for which the linker would keep every method there is.
func writeUsage(cmd *cobra.Command) error {
	var usage, commands, hint string
	if cmd.Runnable() {
		usage = "  " + cmd.UseLine() + "\n"
	}
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() || sub.Name() == "help" {
			commands += fmt.Sprintf("  %-*s %s\n", sub.NamePadding(), sub.Name(), sub.Short)
		}
	}
	if commands != "" {
		usage += "  " + cmd.CommandPath() + " [command]\n"
		hint = fmt.Sprintf("\nUse %q for more information about a command.\n", cmd.CommandPath()+" [command] --help")
	}
	var sections []string
	for _, section := range [][2]string{
		{"Usage", usage}, {"Examples", cmd.Example}, {"Available Commands", commands},
		{"Flags", flagHelp(cmd.LocalFlags())}, {"Global Flags", flagHelp(cmd.InheritedFlags())},
	} {
		if section[1] != "" {
			sections = append(sections, section[0]+":\n"+strings.TrimRight(section[1], "\n")+"\n")
		}
	}
	_, err := fmt.Fprint(cmd.OutOrStderr(), strings.Join(sections, "\n"), hint)
	return err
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
