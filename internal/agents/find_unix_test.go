//go:build unix

package agents_test

import (
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestFindNamesTheRemedyForAStub(t *testing.T) {
	bin := t.TempDir()
	testkit.WriteFiles(t, bin, map[string]string{"claude": "#!/bin/sh\necho 'Error: claude native binary not installed.' >&2\n"})
	_, err := preset(t, "claude").Find(bin, t.TempDir())
	testkit.Contains(t, errorText(t, err), "install script", "--allow-scripts=@anthropic-ai/claude-code")
}
