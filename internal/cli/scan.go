package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/fumehood/fumehood/internal/scan"
	"github.com/fumehood/fumehood/redact"
)

func (a *app) scanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scan [flags] [PATH...]",
		Short: "List where secrets are, without showing them",
		Long: `List the file, line, column and rule of each secret in files, directories and
archives, or on stdin. The exit status is 0 if there is none, 1 if there are
some, and 2 if anything could not be scanned.`,
		Example: "  fumehood scan build/logs\n  fumehood scan --format sarif . > secrets.sarif",
	}
	learnSecrets := a.addSecretSettings(cmd)
	format := cmd.Flags().String("format", "text", "The report's `FORMAT`: text, json or sarif")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		report, err := scan.NewReport(os.Stdout, *format)
		if err != nil {
			return err
		}
		b, err := learnSecrets()
		if err == nil {
			err = checkInputs(b, paths)
		}
		if err != nil {
			return err
		}
		return interruptible(cmd.Context(), func(ctx context.Context) error {
			var failure redact.Text
			scanErr := a.scan(ctx, paths, report)
			if scanErr != nil {
				failure = a.redactor().Sprintf("%v", scanErr)
			}
			if err := errors.Join(scanErr, report.End(failure)); err != nil || report.Count() == 0 {
				return err
			}
			return exitWith(exitFound)
		})
	}
	return cmd
}

func (a *app) scan(ctx context.Context, paths []string, report *scan.Report) error {
	keepMemoryLow()
	var unscanned error
	s := scan.Scanner{Redactor: a.redactor(), OnFinding: func(f scan.Finding) {
		if f.Rule != redact.Unscanned || f.Known {
			report.Add(f)
		} else if unscanned == nil {
			unscanned = fmt.Errorf("%s:%d: %w", f.Path, f.Line, redact.ErrUnscanned)
		}
	}}
	var err error
	if len(paths) == 0 {
		err = s.CopyStream(ctx, io.Discard, os.Stdin, "-")
	} else {
		meter := newProgress(true)
		defer meter.clear()
		read := func(s scan.Scanner, in scan.Input) error { return s.CopyInput(ctx, io.Discard, in, meter.add) }
		err = s.Each(ctx, walkAll(paths), read, func(scan.Input, error) {})
	}
	return errors.Join(err, unscanned)
}
