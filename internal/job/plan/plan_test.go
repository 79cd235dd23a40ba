//go:build linux

package plan_test

import (
	"io"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/job/plan"
	"github.com/fumehood/fumehood/internal/job/record"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/internal/trust"
	"github.com/fumehood/fumehood/redact"
)

func makePlan(t *testing.T, request plan.Request, flags map[string][]string) (_ *plan.Plan, err error) {
	for _, name := range []string{"GITHUB_WORKSPACE", "GITHUB_REPOSITORY", "GITHUB_EVENT_PATH"} {
		t.Setenv(name, "")
	}
	if request.Settings, err = policy.FromFlags(flags); err != nil {
		t.Fatal(err)
	}
	ctx, rec := record.New(t.Context(), actions.NewLog(io.Discard, io.Discard, false), redact.New())
	t.Cleanup(rec.CleanUp)
	request.Mode = plan.Publish // which starts no sandbox
	return plan.Make(ctx, rec, plan.NewForge(rec, request), request)
}

func TestOnlyAPolicyOutsideTheCheckoutMayNameIt(t *testing.T) {
	checkout, elsewhere := testkit.Repo(t, nil), t.TempDir()
	for _, dir := range []string{checkout, elsewhere} {
		testkit.WriteFiles(t, dir, map[string]string{"p.yml": "dir: " + checkout, "pr.yml": "pr: 5"})
	}
	t.Chdir(t.TempDir())
	if p, err := makePlan(t, plan.Request{}, map[string][]string{"policy": {elsewhere + "/p.yml"}}); err != nil || p.Boundary.Dir != trust.Real(checkout) {
		t.Errorf("from outside: %+v, %v", p, err)
	}
	for _, flags := range []map[string][]string{{"policy": {checkout + "/p.yml"}}, {"policy": {checkout + "/pr.yml"}, "dir": {checkout}}} {
		if _, err := makePlan(t, plan.Request{}, flags); err == nil || !strings.Contains(err.Error(), "cannot set dir or pr") {
			t.Errorf("%v: %v", flags, err)
		}
	}
}

func TestSecretsAreRefusedByValueAndByName(t *testing.T) {
	given, declared := testkit.Secret(), testkit.Secret()
	t.Chdir(t.TempDir())
	t.Setenv("PLAIN", declared)
	p, err := makePlan(t, plan.Request{APIKey: given}, map[string][]string{"secret-env": {"PLAIN"}})
	if err != nil {
		t.Fatal(err)
	}
	if p.Secrets.RefuseText("it", "harmless") != nil || p.Secrets.RefuseName("LANG") != nil {
		t.Error("refused what is harmless")
	}
	if p.Secrets.RefuseText("it", "a "+given) == nil || p.Secrets.RefuseText("it", declared) == nil || p.Secrets.RefuseName("PLAIN") == nil {
		t.Error("let a secret in")
	}
}
