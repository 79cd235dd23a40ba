package cli

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/job"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/job/session"
	"github.com/fumehood/fumehood/internal/policy"
)

func actionInput(name string) string {
	return strings.TrimSpace(os.Getenv(policy.InputPrefix + policy.Setting{Name: name}.EnvName()))
}

// actionCommand is what action.yml runs, with its inputs in the environment.
func (a *app) actionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "action", Hidden: true, Args: cobra.NoArgs, Annotations: map[string]string{wrapsProgram: "yes"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			script, saved, logs := actionInput("run"), actionInput("publish-dir"), policy.Items(actionInput("redact"))
			reviews := script != "" || actionInput("agent") != ""
			if (reviews && saved != "") || (len(logs) > 0 && (reviews || saved != "")) {
				return errors.New("a step does one job: keep either run or agent, or redact, or publish-dir")
			}
			given, err := policy.FromEnv(policy.InputPrefix, os.Getenv)
			if err != nil {
				return err
			}
			request := plan.Request{Settings: given}
			request.Given = plan.GitHubSecrets(actionInput("github-token"), actionInput("app-id"), actionInput("app-private-key"))
			if len(logs) > 0 {
				return a.redactForAction(cmd.Context(), request, logs)
			}
			if err := needsLinux(cmd, nil); err != nil {
				return err
			}
			request.APIKey = actionInput("api-key")
			if saved != "" {
				return exitWith(job.Publish(cmd.Context(), a.output(), request, saved))
			}
			if script != "" {
				request.Command = session.Bash("-c", script)
			}
			return exitWith(job.Run(cmd.Context(), a.output(), request))
		},
	}
}

func (a *app) redactForAction(ctx context.Context, request plan.Request, paths []string) error {
	out := actionInput("out")
	if out == "" {
		return errors.New("redact needs the input out: the directory for the redacted copies")
	}
	if actionInput("policy") != "" {
		return errors.New("redact reads no policy file; give secret-env and rules as inputs, and leave policy out")
	}
	b, err := job.LearnSecrets(ctx, a.output(), request)
	if err != nil {
		return err
	}
	files, err := selectGlobs(paths)
	if err != nil {
		return err
	}
	// A failed job often lacks some of its logs, and needs the others most.
	absent := 0
	files.absent = func(path string) error {
		absent++
		a.log.Say(actions.Warning, a.redactor().Sprintf("%v", errAbsent(path)))
		return nil
	}
	return interruptible(ctx, func(ctx context.Context) error {
		written, err := a.redactInto(ctx, b, files, out)
		if err == nil && absent == len(files.paths) {
			return errors.New("redact found no file; check its paths, which start from the workspace")
		} else if err != nil && written == 0 {
			return err
		}
		return errors.Join(err, actions.OutputFile.Set(a.redactor().Sprintf("result-dir"), a.redactor().Sprintf("%s", out)))
	})
}
