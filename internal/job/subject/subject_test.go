//go:build linux

package subject_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/job/subject"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/redact"
)

func take(t *testing.T, apiKey string, flags map[string][]string) (*subject.Subject, error) {
	t.Helper()
	for _, name := range []string{"GITHUB_WORKSPACE", "GITHUB_REPOSITORY", "GITHUB_EVENT_PATH", "GITHUB_EVENT_NAME"} {
		t.Setenv(name, "")
	}
	settings, err := policy.FromFlags(flags)
	if err != nil {
		t.Fatal(err)
	}
	ctx, rec := record.New(t.Context(), actions.NewLog(io.Discard, io.Discard, false), redact.New())
	t.Cleanup(rec.CleanUp)
	request := plan.Request{Mode: plan.Publish, Settings: settings, APIKey: apiKey} // that mode starts no sandbox
	p, err := plan.Make(ctx, rec, plan.NewForge(rec, request), request)
	if err != nil {
		t.Fatal(err)
	}
	return subject.Take(ctx, rec, p, nil, nil)
}

func TestTheSubjectIsTheTrackedFilesAndTheChosenChange(t *testing.T) {
	dir := testkit.Repo(t, map[string]string{"a.go": "one\n", "a.lock": "one\n"})
	testkit.Commit(t, dir, map[string]string{"a.go": "code\n", "a.lock": "pins\n"})
	testkit.WriteFiles(t, dir, map[string]string{".env": "private"})
	s, err := take(t, "", map[string][]string{"dir": {dir}, "base": {"HEAD~"}, "ignore-path": {"*.lock"}})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Join(s.Tree.Dir, ".env")); err == nil || testkit.ReadFile(t, s.Tree.Dir, "a.lock") != "pins\n" {
		t.Error("the tree is not the tracked files")
	}
	diff := testkit.ReadFile(t, s.ContextDir, "pr.diff")
	testkit.Contains(t, diff, "+code")
	testkit.Lacks(t, diff, "pins")
	testkit.Contains(t, fmt.Sprint(s.Statements), "left out of the review", "a.lock")
}

func TestAKnownSecretInTheTreeOrTheChangeIsRefused(t *testing.T) {
	key := testkit.Secret()
	dir := testkit.Repo(t, map[string]string{"a": key + "\n"})
	flags := map[string][]string{"dir": {dir}}
	if _, err := take(t, "", flags); err != nil {
		t.Fatalf("while it is no secret: %v", err)
	}
	_, inTree := take(t, key, flags)
	testkit.Commit(t, dir, map[string]string{"a": "gone\n"})
	flags["base"] = []string{"HEAD~"}
	_, inChange := take(t, key, flags)
	testkit.Contains(t, fmt.Sprint(inTree), "the file a")
	testkit.Contains(t, fmt.Sprint(inChange), "pr.diff")
	testkit.Lacks(t, fmt.Sprint(inTree, inChange), key)
}
