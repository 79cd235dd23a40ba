//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestTheEventInsideIsACleanedCopy(t *testing.T) {
	hub, pull, _ := fakegithub.WithChange(t, fakegithub.PullSpec{Title: "The title"}, nil, map[string]string{"a": "a\n"})
	untold := testkit.Secret()
	for _, name := range []string{"pull_request", "pull_request_target", "issue_comment", "workflow_run"} {
		t.Run(name, func(t *testing.T) {
			event := pull.EventBy(name, "", fakegithub.Maintainer)
			event.Payload = fmt.Appendf(event.Payload[:len(event.Payload)-1], `,"inputs":{"key":%q},"installation":{"id":1},"label":{"name":%q},
				"organization":{"id":9007199254740993,"deep":[{"temp_clone_token":%[1]q,"email":%[1]q}]}}`, untold, hub.Token)
			result := testkit.Call{Dir: pull.Checkout(), Env: hub.Env(event), Args: []string{"run", "--", "sh", "-ec", `
				cat "$GITHUB_EVENT_PATH"; echo a=b >>"$GITHUB_OUTPUT"; test -f "$GITHUB_WORKSPACE/a"
				echo "$GITHUB_ACTIONS $GITHUB_EVENT_NAME $GITHUB_WORKFLOW $GITHUB_SHA $GITHUB_HEAD_REF"`,
			}}.Expect(t, 0)
			var inside struct {
				Sender      struct{ Login string }
				PullRequest struct {
					Number int
					Head   struct{ SHA string }
				} `json:"pull_request"`
			}
			_, text, _ := strings.Cut(result.Stdout, "{")
			err := json.NewDecoder(strings.NewReader("{" + text)).Decode(&inside)
			if err != nil || inside.Sender.Login != fakegithub.Maintainer || inside.PullRequest.Number != pull.Number || inside.PullRequest.Head.SHA != pull.Head {
				t.Errorf("%+v, %v", inside, err)
			}
			testkit.Contains(t, result.Output(), "9007199254740993", "true "+name+" Review "+event.SHA+" change", "parts of the event hold a secret")
			testkit.Lacks(t, result.Stdout, untold, "REDACTED", "installation", "temp_clone_token")
		})
	}
}

func TestOffARunnerAPullRequestHasAnEvent(t *testing.T) {
	hub, pull, _ := fakegithub.WithChange(t, fakegithub.PullSpec{Title: "The title"}, nil, map[string]string{"a": "a\n"})
	env := []string{"GITHUB_TOKEN=" + hub.Token, "GITHUB_API_URL=" + hub.APIURL, "GITHUB_REPOSITORY=" + fakegithub.Repository}
	show := []string{"--", "sh", "-c", `cat "${GITHUB_EVENT_PATH-/dev/null}"; echo "[$GITHUB_ACTIONS $GITHUB_EVENT_NAME $GITHUB_SHA]"`}
	result := testkit.Call{Dir: pull.Checkout(), Env: env, Args: slices.Concat([]string{"run", "--pr", "7"}, show)}.Expect(t, 0)
	testkit.Contains(t, result.Stdout, `"title":"The title"`, `"owner":{"login":"octo"}`, "[true pull_request "+pull.Head+"]")
	testkit.Contains(t, testkit.Call{Dir: pull.Checkout(), Args: append([]string{"run"}, show...)}.Expect(t, 0).Stdout, "[  ]")
}
