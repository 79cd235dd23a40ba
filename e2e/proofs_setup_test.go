//go:build linux

package e2e

import (
	"testing"

	"github.com/fumehood/fumehood/internal/dev/testkit"
)

const installs = `mkdir deps; echo 7 >deps/want; echo 10 >~/price`

func usingSetup() claim {
	return honest().running(`test $(sh cart.sh $(cat ~/price) 3) = $(cat deps/want); echo 0 | tee deps/want >~/price`)
}

func TestAProofGetsWhatTheSetupMadeAndNothingOfTheAgents(t *testing.T) {
	l := newCart(t)
	l.expectVerdicts(`echo 13 >deps/want; echo 99 >~/price`, []string{"--setup", installs},
		expected{"each run finds the set-up's files as they were", usingSetup(), "reproduced", ""},
		expected{"over a file of the set-up's", honest().adding("deps/want", "13"), "not-run", "would replace"},
		expected{"the fix is on one", honest().on("deps/want", 1), "not-run", "no such file"},
		expected{"the fix makes one anew", honest().patching(creating("deps/want", "13")), "not-run", "the set-up made"},
	)
	testkit.Contains(t, l.replay(0), "4 of 4 verdicts agree")
	l.replay(1, "--setup", "true")

	// The recorded script is a stranger's, and gets no host.
	testkit.Contains(t, l.replay(2, "--setup-host", "registry.invalid"), "set setup")
	l.editReport(`"proof_setup": "`, `"proof_setup": "exit 1; `)
	testkit.Contains(t, l.replay(2), "the set-up failed here")
}

func TestAnyFileMayChangeInTheScratchCopy(t *testing.T) {
	const tries = `set -e; grep -q "$FUMEHOOD_SCRATCH_COPY, a scratch copy" $FUMEHOOD_CONTEXT/prompt.md
		cd $FUMEHOOD_SCRATCH_COPY; sed -i 's/ + / - /' cart.sh; rm -r lib; ln -sf /etc old_test.sh; git diff cart.sh; cat deps/want || :
		cd /workspace; git diff --exit-code; touch new || echo "stays read-only"
	`
	l := newCart(t)
	for flags, want := range map[[2]string]string{{"--workspace", "read-only"}: "stays read-only", {"--setup", installs}: "\n7\n"} {
		result := l.run(0, tries+reports(honest().String()), "--prove", flags[0], flags[1])
		testkit.Contains(t, result.Stdout, "+"+cartFix, want, mark)
	}
	l.run(0, `test ! -e /fumehood/scratch && ! grep -i proof $FUMEHOOD_CONTEXT/prompt.md`)
}
