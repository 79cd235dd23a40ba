//go:build linux

package e2e

import (
	"strings"

	"github.com/fumehood/fumehood/internal/dev/fake/fakecloud"
	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

// A soakShape is a kind of run, which any fault may hit.
type soakShape struct {
	name  string
	args  func(r *soakRun, id string) []string
	shows string // in its comment
	oidc  bool
}

func (r *soakRun) agent(more, id string) []string {
	return []string{"--", "bash", "-c", soakAgent + more, r.binary + "-agent", id}
}

var soakShapes = []soakShape{
	{name: "as a plain run", args: func(r *soakRun, id string) []string { return r.agent("", id) }},
	{name: "with a set-up", shows: "was installed", args: func(r *soakRun, id string) []string {
		setup := `(exec -a ` + r.binary + `-setup sleep 3600) & mkdir deps; seq 20000 >deps/a; echo was installed >~/note`
		return append([]string{"--setup", setup}, r.agent(`cat ~/note >>"$FUMEHOOD_OUTBOX/review.md"`, id)...)
	}},
	{name: "with a proof", shows: mark, args: func(r *soakRun, id string) []string {
		return append([]string{"--prove"}, r.agent(`cat >"$FUMEHOOD_OUTBOX/findings.json" <<'END'`+"\n["+honest().String()+"]\nEND", id)...)
	}},
	{name: "as a wrapped Action", args: func(r *soakRun, id string) []string {
		dir := r.t.TempDir()
		script := strings.NewReplacer("$0", r.binary+"-agent", "$1", id).Replace(soakAgent)
		testkit.WriteFiles(r.t, dir, map[string]string{"action.yml": composite("", "set +o pipefail"+script)})
		return []string{"--action", dir}
	}},
	{name: "with a token exchange", oidc: true, args: func(r *soakRun, id string) []string { return r.agent("", id) }},
}

// account returns the variables of the run's model, and a function that lists the
// tokens issued to it. An exchange names real hosts, so it needs scripts/soak's network.
func (r *soakRun) account(shape soakShape) (env []string, issued func() []string) {
	if !shape.oidc || !r.smallDisk {
		return fakemodel.New(r.t, fakemodel.Anthropic, r.key, r.turn).Env(), func() []string { return nil }
	}
	r.turn.Text = "Hello."
	cloud := fakecloud.New(r.t, "anthropic/oidc", testkit.Secret(), r.turn)
	return append(cloud.Env(), cloud.ProxyEnv()...), cloud.Secrets
}
