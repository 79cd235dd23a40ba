package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"

	"github.com/spf13/cobra"

	"github.com/fumehood/fumehood/internal/checkout"
	"github.com/fumehood/fumehood/internal/demo"
	"github.com/fumehood/fumehood/internal/doctor"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/internal/trust"
)

func (a *app) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "doctor", Short: "Say what this machine offers, and what to do about the rest", Args: cobra.NoArgs, PreRunE: needsLinux,
		Long: "Build a sandbox in each tier and say how it went. Compare the versions of the\ncommon tools on PATH inside and outside. The exit status is 0 if a run could\nstart, and 1 if it would stop.",
	}
	settings := addSettings(cmd, "isolation", "unsafe-without-landlock", "vm-kernel", "vm-accel", "read")
	asJSON := cmd.Flags().Bool("json", false, "Print JSON")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		given, err := policy.FromEnv(policy.ShellPrefix, os.Getenv)
		if err != nil {
			return err
		}
		flags, err := settings()
		if err != nil {
			return err
		}
		maps.Copy(given, flags)
		boundary, err := checkout.FindBoundary(cmd.Context(), ".", true)
		if err != nil { // as without git, which the report is to tell
			boundary = trust.Around(".", os.Getenv("GITHUB_WORKSPACE"))
		}
		report, out := doctor.Examine(cmd.Context(), given, boundary), a.stdout()
		if *asJSON {
			encoder := json.NewEncoder(out)
			encoder.SetIndent("", "  ")
			_ = encoder.Encode(report) // Close returns the error of a write
		} else {
			report.Print(out)
		}
		if err := out.Close(); err != nil || report.Ready {
			return err
		}
		return exitWith(exitFound)
	}
	return cmd
}

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "demo", Short: "See a made-up key leak, and then not; needs no account or network", Args: cobra.NoArgs, PreRunE: needsLinux}
	settings := addSettings(cmd, "isolation", "unsafe-without-landlock", "vm-kernel", "vm-accel")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		given, err := settings()
		if err != nil {
			return err
		}
		p, err := doctor.CheckDemo(cmd.Context(), given)
		if err != nil {
			return err
		}
		flags := []string{"--isolation", p.Isolation, fmt.Sprint("--unsafe-without-landlock=", p.UnsafeWithoutLandlock), "--vm-accel", p.VMAccel}
		if p.VMKernel != "" {
			flags = append(flags, "--vm-kernel", p.VMKernel)
		}
		// Not redacted: showing the made-up key is the point.
		return demo.Play(cmd.Context(), os.Stdout, flags)
	}
	return cmd
}
