package agents

import (
	"fmt"

	"github.com/fumehood/fumehood/internal/review"
)

const proofRules = `Back each finding that a test can show with a proof: new files, and a bash script that runs them from the top of the repository. After you have finished, the script is run in a fresh sandbox, with no network and nothing that you have left. It must fail as the code is, and pass once the finding's suggestion is applied; for a fix in several places, put all of it in the proof's patch, as a unified diff. Only then is the finding marked as reproduced. A proof that fails is reported as such, so drop a finding that your own test refutes, and never say yourself that one is marked.

Maintainers will read the test. Make it small, have it call the real code, and let it fail for the reason that the finding gives. Its files must be new, and neither the fix nor the script may change them; the script may change no tracked file. Run only that test, since it is run several times. A review may have %d proofs, of %d KiB each.`

const proofExample = `A finding with a proof looks like this:

{"path": "src/cart.go", "line": 42, "severity": "high", "body": "…", "suggestion": "\treturn price - discount",
 "proof": {"files": {"src/discount_test.go": "package cart\n…"}, "run": "go test ./src -run TestDiscount"}}`

// proofs explains them, and where to try one.
func (b Briefing) proofs() []string {
	rules := fmt.Sprintf(proofRules, review.MaxProofs, review.MaxProofBytes>>10)
	switch {
	case !b.Prove:
		return nil
	case b.Tools:
		return []string{rules, "Try each proof with try_proof before you hand it in with its finding."}
	case b.ScratchCopy == "":
		return []string{rules, proofExample, fmt.Sprintf("Try each test and fix first, in a copy that you make with: cp -R %s $TMPDIR/try && chmod -R u+w $TMPDIR/try", b.Workspace)}
	}
	return []string{rules, proofExample, "Try each test and fix first in " + b.ScratchCopy + ", a scratch copy of the code in which you may change anything. It is thrown away, and git diff there gives a patch."}
}
