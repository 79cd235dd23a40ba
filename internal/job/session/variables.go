package session

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/redact"
)

// hostsOwn are the variables that describe the host, the runner or this run's
// settings. They would mislead a sandbox, so no glob passes them.
const hostsOwn = `HOME PATH PWD OLDPWD TMPDIR TMP TEMP USER LOGNAME SHELL SHLVL MAIL HOSTNAME _ INVOCATION_ID JOURNAL_STREAM SYSTEMD_* DBUS_* SSH_* SUDO_* XDG_*
	HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy ACTIONS_* RUNNER_* INPUT_* FUMEHOOD_*
	GITHUB_ENV GITHUB_PATH GITHUB_OUTPUT GITHUB_STATE GITHUB_STEP_SUMMARY GITHUB_WORKSPACE GITHUB_*_PATH GITHUB_*_URL`

func matchesAny(globs, name string) bool {
	return slices.ContainsFunc(strings.Fields(globs), func(glob string) bool {
		matches, _ := path.Match(glob, name) // they hold only letters, digits, _ and *
		return matches
	})
}

// hostVariables returns the names of the supervisor's variables, sorted.
func hostVariables() (names []string) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// globbed returns the variables that a glob of the setting env passes. Nobody
// has named them one by one, so whatever may be a secret stays outside.
func (s *session) globbed(glob string) (names []string) {
	var withheld []string
	for _, name := range hostVariables() {
		switch {
		case !matchesAny(glob, name) || matchesAny(hostsOwn, name):
		case s.mayBeSecret(name, os.Getenv(name)):
			withheld = append(withheld, name)
		default:
			names = append(names, name)
		}
	}
	if len(withheld) > 0 {
		s.rec.Say(actions.Info, "the glob %s of env passes nothing that may be a secret: %s. Name one in full if it is none", glob, someOf(withheld))
	}
	return names
}

func (s *session) mayBeSecret(name, value string) bool {
	variable := name + "=" + value
	return redact.IsSecretName(name) || s.plan.Secrets.RefuseName(name) != nil || s.rec.Text(variable).String() != variable
}

// sayWithheld names the variables that a script may be missing: for a step all
// that are not the machine's, and for a command those that it spells out.
func (s *session) sayWithheld(inside []string) {
	script, remedy := string(s.plan.Script)+strings.Join(s.plan.Command, " "), "the setting env"
	if s.plan.Script != nil {
		remedy = "FUMEHOOD_ENV"
	}
	var spelled, others []string
	for _, name := range hostVariables() {
		switch {
		case matchesAny(hostsOwn, name) || slices.ContainsFunc(inside, func(v string) bool { return strings.HasPrefix(v, name+"=") }):
		case expands(script, name):
			spelled = append(spelled, name)
		case s.plan.IsStep() && !strings.HasPrefix(name, "GITHUB_"):
			others = append(others, name)
		}
	}
	if names := slices.Concat(spelled, others); len(names) > 0 {
		s.rec.Say(actions.Info, "variables withheld from the sandbox: %s. To pass one that is no secret, put its name or a glob in %s", someOf(names), remedy)
	}
}

// expands reports whether a script holds $name or ${name.
func expands(script, name string) bool {
	for _, start := range []string{"$" + name, "${" + name} {
		for _, rest := range strings.Split(script, start)[1:] {
			if rest == "" || !strings.ContainsAny(strings.ToLower(rest[:1]), "abcdefghijklmnopqrstuvwxyz0123456789_") {
				return true
			}
		}
	}
	return false
}

func someOf(names []string) string {
	const most = 100
	if len(names) > most {
		return textfile.Words(names[:most]) + " and more"
	}
	return textfile.Words(names)
}
