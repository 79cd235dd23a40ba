package cli

import (
	"strings"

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

func flagHelp(flags *pflag.FlagSet) string {
	var help strings.Builder
	flags.VisitAll(func(f *pflag.Flag) {
		arg, usage := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + arg)
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		if f.Value.Type() == "string" && f.DefValue != "" {
			usage += " (default: " + f.DefValue + ")"
		}
		help.WriteString("  " + name + "\n" + wrap(usage))
	})
	return help.String()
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
