//go:build clients

package clients

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/fake/fakegithub"
	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// TestAJavaScriptActionPostsItsReview runs testdata/reviewer, which knows nothing
// of Fumehood, on the real toolkit.
func TestAJavaScriptActionPostsItsReview(t *testing.T) {
	dir := t.TempDir()
	if out, err := exec.Command("cp", "-r", "testdata/reviewer/.", os.Getenv("FUMEHOOD_TEST_TOOLKIT"), dir).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	// This client goes around the proxy, and the landlock tier cannot lead it to a fixed address then.
	for isolation, more := range map[string]string{"namespaces": "", "landlock": "\napi-url:"} {
		t.Run(isolation, func(t *testing.T) {
			hub, pull, _ := fakegithub.WithChange(t, fakegithub.PullSpec{Title: "The title"}, map[string]string{"main.txt": "one\ntwo\n"}, map[string]string{"main.txt": "one\nchanged\n"})
			key, files := testkit.Secret(), t.TempDir()
			model := fakemodel.New(t, fakemodel.Anthropic, key, fakemodel.Say("Why changed?"))
			gateway := slices.DeleteFunc(model.Env(), func(variable string) bool { return strings.Contains(variable, key) })
			result := testkit.Call{Dir: pull.Checkout(), Args: []string{"action"}, Env: slices.Concat(hub.Env(pull.Event("pull_request")), gateway, []string{
				"INPUT_ACTION=" + dir, "INPUT_WITH=anthropic-api-key: " + key + more, "INPUT_ISOLATION=" + isolation, "INPUT_ON_ALERT=block", "INPUT_OUT=" + files + "/out",
				"GITHUB_OUTPUT=" + files + "/output", "GITHUB_STEP_SUMMARY=" + files + "/summary",
			})}.Expect(t, 0)

			testkit.Contains(t, pull.OnlyComment().Body, "A gentle review of The title.", "Done, after pre and main.")
			testkit.Contains(t, fmt.Sprint(pull.Reviews()), "Why changed?")
			testkit.Contains(t, model.Bodies(), "+changed")
			testkit.Contains(t, result.Stdout, "::group::Reading\n", "::warning file=main.txt,line=2::Look here\n", "session [REDACTED:add-mask]")
			testkit.Contains(t, testkit.ReadFile(t, files, "output"), "files<<", "\nmain.txt\n", "\npublished\n")
			testkit.Contains(t, testkit.ReadFile(t, files, "summary"), "Reviewed")
			testkit.Lacks(t, result.Output()+testkit.ReadTree(t, files), key, hub.Token)
		})
	}
}
