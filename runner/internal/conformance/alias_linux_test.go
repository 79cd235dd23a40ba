package conformance

import (
	"fmt"
	"io"
	"net/netip"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/runner"
)

func aliased(t *testing.T, tier tier, alias string, adjust func(*runner.Config)) *runner.Sandbox {
	tree := openDir(t)
	testkit.WriteFiles(t, tree, map[string]string{"file": "of the tree\n"})
	workspace := must(runner.OpenWorkspace(t.Context(), runner.WorkspaceConfig{Tree: tree, Path: "/workspace", Overlay: true, Isolation: tier.Isolation}))
	t.Cleanup(func() { check(workspace.Close()) })
	return tier.sandbox(t, newDecoys(t), func(c *runner.Config) {
		if c.Workspace, c.WorkspaceAlias = workspace, alias; adjust != nil {
			adjust(c)
		}
	})
}

func TestTheAliasLeadsToTheWorkspaceAlone(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		if tier.Isolation == runner.Landlock {
			check(expect(tier.sandbox(t, newDecoys(t), func(c *runner.Config) { c.WorkspaceAlias = "/srv/app" }).Paths().Alias, ""))
			return
		}
		for _, alias := range []string{"/srv/a/app", "/tmp/a/app", "/dev/shm/app"} {
			_, out := run(t, aliased(t, tier, alias, nil), "sh", "-c",
				`rm $0; mv $0 $0.x; mv /tmp/a /tmp/b; ln -sfn /usr $0; echo new >$0/new; cat $0/file new; mkdir -p /tmp/a/own && echo made`, alias)
			testkit.Contains(t, out, "of the tree\nnew\nmade\n")
		}
		for _, alias := range []string{"/workspace/app", "/tmp", "/usr", "/fumehood/x", "relative"} {
			check(expect(aliased(t, tier, alias, nil).Paths().Alias, ""))
		}

		// In a directory that is shown, it takes the place of the host's files.
		shown := openDir(t)
		testkit.WriteFiles(t, shown, map[string]string{"app/file": decoyText, "beside/file": "beside it\n", "hidden/file": decoyText})
		_, out := run(t, aliased(t, tier, shown+"/app", func(c *runner.Config) {
			c.Mounts, c.Hide = []runner.Mount{{Source: shown}}, []string{shown + "/app", shown + "/hidden"}
		}), "sh", "-c", `cat $0/*/file; for f in $0/x $0/beside/x $0/hidden/x; do touch $f && echo written; done`, shown)
		testkit.Contains(t, out, "of the tree\nbeside it\n")
		testkit.Lacks(t, out, decoyText, "written")

		result, out := run(t, aliased(t, tier, "/srv/app", nil), "sh", "-c", `echo changed >file; cat /srv/app/file`)
		check(expect(fmt.Sprint(result.Violations), fmt.Sprint([]runner.Violation{{Path: "file"}})))
		testkit.Lacks(t, out, "changed")
	})
}

func TestTheCallerAnswersAtEndpoints(t *testing.T) {
	eachTier(t, func(t *testing.T, tier tier) {
		var attempts []string
		sandbox, err := tier.open(t, newDecoys(t), func(c *runner.Config) {
			for _, at := range []string{"0.0.0.0:443", "192.0.2.7:443", "127.0.0.1:8080"} {
				c.Network.Endpoints = append(c.Network.Endpoints, netip.MustParseAddrPort(at))
			}
			c.OnEvent = func(e runner.Event) error {
				if a, ok := e.(runner.NetworkAttempt); ok {
					attempts = append(attempts, a.Address)
				}
				return nil
			}
		})
		if tier.Isolation == runner.Landlock {
			testkit.Contains(t, fmt.Sprint(err), "the landlock tier does not have")
			return
		}
		check(err)
		for i, l := range sandbox.Sockets().Endpoints {
			go func() {
				if conn, err := l.Accept(); err == nil {
					_, _ = io.WriteString(conn, fmt.Sprintln(i, conn.LocalAddr()))
					conn.Close()
				}
			}()
		}
		_, out := run(t, sandbox, "bash", "-c", `for at in 127.9.9.9/443 192.0.2.7/443 127.0.0.1/8080 192.0.2.7/444; do cat </dev/tcp/$at; done`)
		testkit.Contains(t, out, "0 127.9.9.9:443\n1 192.0.2.7:443\n2 127.0.0.1:8080\n", "refused")
		check(expect(strings.Join(attempts, " "), "192.0.2.7:444"))
	})
}
