package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/fumehood/fumehood/internal/review"
)

// proofParam is a finding's proof.
func proofParam() param {
	text := func(name, description string, optional bool) param {
		return param{name: name, description: description, kind: textKind, maxLength: review.MaxProofBytes, optional: optional}
	}
	file := params{{name: "path", kind: pathKind, maxLength: maxPathLength}, text("text", "The file's whole content", false)}
	return param{name: "proof", description: "A test that fails now, and passes with the fix", kind: objectKind, item: params{
		{name: "files", description: "The test's files, which must be new", kind: listKind, item: file, orByPath: true, maxLength: review.MaxProofFiles, optional: true},
		text("run", "A bash script that runs the test, from the top of the repository", false),
		text("patch", "The whole fix as a unified diff, if the suggestion is not enough", true),
	}}
}

// tryProofTool takes those of a finding's parameters that say what its fix is.
func tryProofTool(finding params) builtin {
	return builtin{
		"try_proof", "Try a finding's proof as it will be judged: without its fix and with it, on a scratch copy. It changes nothing, and hands nothing in.",
		params{*finding.find("path"), *finding.find("line"), *finding.find("start_line"), *finding.find("suggestion"), proofParam()}, (*Server).tryProof,
	}
}

func (s *Server) tryProof(ctx context.Context, vs values) (string, error) {
	proof := *review.ReadProof(json.RawMessage(vs["proof"])) // which is required
	if proof.Patch == "" {
		proof.Suggestion, proof.Path, proof.StartLine, proof.Line = vs["suggestion"], vs["path"], vs.number("start_line", 0), vs.number("line", 0)
	}
	trial, err := s.config.TryProof(ctx, proof)
	if err != nil {
		return "", err
	}
	answer := strings.TrimSuffix(fmt.Sprintf("The verdict would be %s: %s", trial.Verdict, trial.Reason), ": ") + "."
	if trial.Output != "" {
		answer += " The test printed:\n" + trial.Output
	}
	return answer, nil
}
