package cli

import (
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
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		write, ok := map[string]func(scan.Report, io.Writer) error{"text": scan.Report.WriteText, "json": scan.Report.WriteJSON, "sarif": scan.Report.WriteSARIF}[*format]
		if !ok {
			return fmt.Errorf("there is no format %q; use text, json or sarif", *format)
		}
		b, err := learnSecrets()
		if err == nil {
			err = checkInputs(b, paths)
		}
		if err != nil {
			return err
		}
		findings, scanErr := a.scan(paths)
		report := scan.Report{Findings: findings}
		if scanErr != nil {
			report.Error = a.redactor().Sprintf("%v", scanErr)
		}
		if err := errors.Join(scanErr, write(report, os.Stdout)); err != nil || len(findings) == 0 {
			return err
		}
		return exitWith(exitFound)
	}
	return cmd
}

func (a *app) scan(paths []string) (findings []scan.Finding, err error) {
	var unscanned error
	s := scan.Scanner{Redactor: a.redactor(), OnFinding: func(f scan.Finding) {
		if f.Rule != redact.Unscanned || f.Known {
			findings = append(findings, f)
		} else if unscanned == nil {
			unscanned = fmt.Errorf("%s:%d: %w", f.Path, f.Line, redact.ErrUnscanned)
		}
	}}
	if len(paths) == 0 {
		err = s.Copy(io.Discard, os.Stdin, "-")
	}
	meter := newProgress(false)
	defer meter.clear()
	for _, path := range paths {
		err = errors.Join(err, scan.Walk(path, func(in scan.Input) error { return s.CopyInput(io.Discard, in, meter.add) }))
	}
	return findings, errors.Join(err, unscanned)
}
