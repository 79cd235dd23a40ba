package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/fumehood/fumehood/internal/audit"
)

func (a *app) auditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Check or read the record of a run",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return errors.New(`use "audit verify DIR" or "audit show DIR"`) },
	}
	cmd.AddCommand(a.auditVerifyCommand(), a.auditShowCommand())
	return cmd
}

func (a *app) auditVerifyCommand() *cobra.Command {
	var head string
	cmd := &cobra.Command{
		Use:   "verify DIR",
		Short: "Check that no record of a result directory was edited, removed or cut off",
		Long: `Checks the hash chain of DIR/audit.jsonl, and its end against DIR/report.json.
Whoever can write both files can make a new chain: give --head to rule that out.

Exit status: 0 intact, 1 not intact, 2 error.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.readAudit(cmd.Context(), args[0], func(out io.Writer, dir *os.Root) error {
				chain, err := audit.Verify(dir, head)
				if err == nil {
					_, err = fmt.Fprintf(out, "intact: %d records, head %s\n", chain.Records, chain.Head)
				}
				return err
			})
		},
	}
	cmd.Flags().StringVar(&head, "head", "", "The `HASH` that the run printed in the job's log")
	return cmd
}

func (a *app) auditShowCommand() *cobra.Command {
	var (
		filter         audit.Filter
		kinds          []string
		timeline, tree bool
	)
	cmd := &cobra.Command{
		Use:   "show DIR",
		Short: "Print a run's timeline and process tree",
		Example: `  fumehood audit show result --alerts
  fumehood audit show result --kind tool,request --full
  fumehood audit show result --tree --grep curl`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, kind := range kinds {
				if !slices.Contains(audit.Kinds(), audit.Kind(kind)) {
					return fmt.Errorf("--kind takes some of %s", audit.Kinds())
				}
				filter.Kinds = append(filter.Kinds, audit.Kind(kind))
			}
			if !timeline && !tree {
				timeline, tree = true, len(kinds) == 0 || slices.Contains(filter.Kinds, audit.Exec)
			}
			return a.readAudit(cmd.Context(), args[0], func(out io.Writer, dir *os.Root) (err error) {
				if timeline {
					err = audit.Timeline(out, dir, filter)
				}
				if timeline && tree && err == nil {
					_, err = fmt.Fprint(out, "\nProcess tree\n")
				}
				if tree && err == nil {
					err = audit.Tree(out, dir, filter)
				}
				return err
			})
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&timeline, "timeline", false, "Print the timeline alone")
	flags.BoolVar(&tree, "tree", false, "Print the process tree alone")
	flags.StringSliceVar(&kinds, "kind", nil, fmt.Sprintf("Only records of these `KINDS`: %s", audit.Kinds()))
	flags.BoolVar(&filter.Trouble, "alerts", false, "Only alerts and refusals")
	flags.StringVar(&filter.Grep, "grep", "", "Only records that hold `TEXT`, in any case")
	flags.BoolVar(&filter.Full, "full", false, "Print tools' parameters and results whole")
	return cmd
}

// readAudit runs read on a result directory, and turns a broken log into the
// status of a finding.
func (a *app) readAudit(ctx context.Context, name string, read func(out io.Writer, dir *os.Root) error) error {
	path, err := locate(ctx, name)
	if err != nil {
		return err
	}
	dir, err := os.OpenRoot(path.String())
	if err != nil {
		return fmt.Errorf("%w; name a run's result directory", err)
	}
	defer dir.Close()
	out := a.stdout()
	err = errors.Join(read(out, dir), out.Close())
	if broken, ok := errors.AsType[audit.Broken](err); ok {
		a.say("%s is not intact: %v", audit.LogFile, broken)
		return exitWith(exitFound)
	}
	return err
}
