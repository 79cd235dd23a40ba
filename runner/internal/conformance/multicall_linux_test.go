package conformance

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/runner"
)

// This binary is a multi-call one when it lies in a directory named applets: it
// says what it was asked to be, by the rules of busybox and of uutils.
func init() {
	if filepath.Base(filepath.Dir(self())) != "applets" {
		return
	}
	args := os.Args
	for strings.HasPrefix(filepath.Base(args[0]), "busybox") {
		args = args[1:]
	}
	fmt.Println("ran", strings.TrimPrefix(filepath.Base(args[0]), "uu-"))
	os.Exit(0)
}

func TestRulesTellTheProgramsOfOneFileApart(t *testing.T) {
	deny, allow := runner.Rules{Deny: []runner.Rule{{"dd"}}}, runner.Rules{Allow: []runner.Rule{{"tr"}}}
	for kind, makeLink := range map[string]func(string, string) error{"hard": os.Link, "symbolic": os.Symlink} {
		dir := openDir(t) + "/applets"
		check(os.Mkdir(dir, 0o755))
		check(os.WriteFile(dir+"/busybox", must(os.ReadFile(self())), 0o755))
		for _, name := range []string{"dd", "ldd", "cat", "tr", "truncate"} {
			check(makeLink(dir+"/busybox", dir+"/"+name))
		}
		eachTier(t, func(t *testing.T, tier tier) {
			observe := func(r runner.Rules, script string) string {
				return tier.observe(t, newDecoys(t), func(c *runner.Config) { c.Path, c.Rules = dir+":"+c.Path, r }, "bash", "-c", script+"; :").output
			}
			const denied = `dd; busybox dd; busybox busybox /bin/dd; (exec -a dd cat); (exec -a uu-dd cat); ln -s $(type -p cat) ~/dd; ~/dd`
			check(expect(observe(runner.Rules{}, denied), strings.Repeat("ran dd\n", 6)))
			output := observe(deny, denied+"; cat; ldd; busybox cat dd")
			if strings.Count(output, `deny-exec "dd"`) != 6 || !strings.HasPrefix(output, "ran cat\nran ldd\nran cat\nfumehood") {
				t.Errorf("with %s links, got:\n%s", kind, output)
			}
			output = observe(allow, `tr; truncate; cat; busybox cat; (exec -a truncate tr); (exec -a tr cat)`)
			if strings.Count(output, "allow-exec") != 5 || !strings.HasPrefix(output, "ran tr\nfumehood") {
				t.Errorf("with %s links, got:\n%s", kind, output)
			}
		})
	}
}

func TestDenyCoversTheAliasesOfOneProgram(t *testing.T) {
	dir := openDir(t) + "/applets"
	check(os.Mkdir(dir, 0o755))
	check(os.WriteFile(dir+"/vim", must(os.ReadFile(self())), 0o755))
	check(os.Link(dir+"/vim", dir+"/editor"))
	eachTier(t, func(t *testing.T, tier tier) {
		o := tier.observe(t, newDecoys(t), func(c *runner.Config) {
			c.Path, c.Rules.Deny = dir+":"+c.Path, []runner.Rule{{"vim"}}
		}, "sh", "-c", "editor")
		testkit.Contains(t, o.output, `deny-exec "vim"`)
	})
}
