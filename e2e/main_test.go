// Package e2e tests the real binary on the real kernel.
package e2e

import (
	"flag"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestMain(m *testing.M) {
	// Many tests only wait, for a retry or a time limit. A flag still overrides this.
	_ = flag.Set("test.parallel", strconv.Itoa(runtime.GOMAXPROCS(0)+2))
	os.Exit(testkit.Main(m))
}

func TestHelpFitsATerminal(t *testing.T) {
	help := testkit.Call{Args: []string{"run", "--help"}}.Expect(t, 0).Stdout
	testkit.Contains(t, help, "  -C, --dir DIR\n        The checkout")
	for line := range strings.Lines(help) {
		if len(line) > 81 {
			t.Errorf("too long: %s", line)
		}
	}
}

func TestVersionAndUsage(t *testing.T) {
	testkit.Contains(t, testkit.Call{Args: []string{"version"}}.Expect(t, 0).Stdout, "fumehood ")
	testkit.Contains(t, testkit.Call{Args: []string{"completion", "bash"}}.Expect(t, 0).Stdout, "__start_fumehood")
	testkit.Contains(t, testkit.Call{Args: []string{"versio"}}.Expect(t, 2).Stderr, "unknown command", "version")
}
