// Package e2e tests the real binary on the real kernel.
package e2e

import (
	"os"
	"testing"

	"github.com/fumehood/fumehood/internal/testkit"
)

func TestMain(m *testing.M) { os.Exit(testkit.Main(m)) }

func TestVersionAndUsage(t *testing.T) {
	testkit.Contains(t, testkit.Call{Args: []string{"version"}}.Expect(t, 0).Stdout, "fumehood ")
	testkit.Contains(t, testkit.Call{Args: []string{"completion", "bash"}}.Expect(t, 0).Stdout, "__start_fumehood")
	testkit.Contains(t, testkit.Call{Args: []string{"versio"}}.Expect(t, 2).Stderr, "unknown command", "version")
}
