package outbox

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/fumehood/fumehood/internal/outbox/markdown"
	"github.com/fumehood/fumehood/internal/review"
	"github.com/fumehood/fumehood/redact"
)

// Mark stands before a finding that was reproduced. No text of an agent's can hold it.
const Mark = markdown.Mark

// The sizes of what is shown of a proof.
const (
	maxEvidenceBytes = 24 << 10
	maxOutputBytes   = 4 << 10
	ownWords         = 400
)

// Proof is a finding's proof, with no secret in it, and what came of it.
type Proof struct {
	review.Proof
	review.Trial
	evidence, reason redact.Text // as Markdown
}

// Reproduced reports whether the finding's test failed without its fix, and passed with it.
func (f Finding) Reproduced() bool { return f.Proof != nil && f.Proof.Verdict == review.Reproduced }

// Key names the finding in its review, also once that was saved and read back.
func (f Finding) Key() string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", f.Place(), f.Side, f.Body)))
}

// ProofLine says in one line of Markdown what came of the finding's proof, if it has one.
func (f Finding) ProofLine() string {
	switch {
	case f.Proof == nil:
		return ""
	case f.Reproduced():
		return Mark
	case f.Proof.Verdict == review.NotRun:
		return "its proof gave no result (`not-run`): " + f.Proof.reason.String()
	}
	return fmt.Sprintf("its proof failed (`%s`): %s", f.Proof.Verdict, f.Proof.reason)
}

// Evidence returns the test, the command, the failure and the fix of a reproduced
// finding, folded, or else where they are if they take more than room.
func (f Finding) Evidence(room int) string {
	switch {
	case !f.Reproduced():
		return ""
	case len(f.Proof.evidence.String()) > min(room, maxEvidenceBytes):
		return "<sub>There is no room for its test here. It is in the run's `report.json`.</sub>"
	}
	return "<details><summary>This test failed without the fix, and passed with it</summary>\n\n" + f.Proof.evidence.String() + "\n\n</details>"
}

// suggestionFence opens a suggestion in Markdown that was written anew.
var suggestionFence = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?im)```suggestion$") })

// withTestedFix returns a draft that offers no suggestion but the one that its
// proof tests, since the mark would seem to vouch for any other.
func (in *inspection) withTestedFix(draft review.Entry) review.Entry {
	if !in.Proofs || draft.Proof == nil || draft.Proof.Patch+draft.Suggestion == "" {
		return draft
	}
	draft.Body = suggestionFence().ReplaceAllLiteralString(in.markdown("a finding", in.masked("a finding", draft.Body)).String(), "```")
	if draft.Proof.Patch != "" && draft.Suggestion != "" {
		draft.Body, draft.Suggestion = draft.Body+"\n\n"+markdown.CodeBlock("", draft.Suggestion), ""
	}
	return draft
}

// proof redacts a draft's proof before it is run: what runs is what is shown and saved.
func (in *inspection) proof(draft review.Entry, f Finding) *Proof {
	if !in.Proofs || draft.Proof == nil {
		return nil
	}
	p := *draft.Proof
	if p.Patch == "" && f.Side == Right && f.Line > 0 {
		p.Suggestion, p.Path, p.StartLine, p.Line = draft.Suggestion, f.Path.String(), f.StartLine, f.Line
	}
	if err := p.CheckSize(); err != nil {
		p = review.Proof{Problem: err.Error()}
	}
	p = in.redactProof(p)
	if source := sourceOf(p, ""); markdown.HasMark(source) || len(in.markdown("a proof", source).String()) > maxEvidenceBytes-maxOutputBytes-ownWords {
		p = review.Proof{Problem: "it cannot be shown as it is"}
	}
	return &Proof{Proof: p}
}

func (in *inspection) redactProof(p review.Proof) review.Proof {
	p.Files = slices.Clone(p.Files)
	texts := []*string{&p.Run, &p.Patch, &p.Suggestion, &p.Path}
	for i := range p.Files {
		texts = append(texts, &p.Files[i].Path, &p.Files[i].Text)
	}
	for _, text := range texts {
		*text = in.redact("a proof", in.masked("a proof", *text)).String()
		in.pass(*text)
	}
	return p
}

// sourceOf lays a proof out as Markdown.
func sourceOf(p review.Proof, output string) string {
	var parts []string
	add := func(title, language, code string) {
		if code != "" {
			parts = append(parts, title, markdown.Verbatim(language, code))
		}
	}
	for _, f := range p.Files {
		language := strings.TrimPrefix(path.Ext(f.Path), ".")
		if strings.EqualFold(language, "suggestion") {
			language = ""
		}
		add("The new file "+markdown.Code(f.Path)+":", language, strings.TrimSuffix(f.Text, "\n")+"\n")
	}
	add("The command:", "sh", p.Run)
	add("The end of its output without the fix:", "text", output)
	add("The fix:", "diff", p.Patch)
	add("The fix, in place of the finding's lines:", "text", p.Suggestion)
	return strings.Join(parts, "\n\n")
}

// Prove has try run each finding's proof, the most severe first, and then puts
// the reproduced findings first. Call it before MapLines.
func (r *Review) Prove(ctx context.Context, try func(number int, proof review.Proof) (review.Trial, error)) error {
	number := 0
	return r.Restore(ctx, func(f Finding) (_ *Proof, err error) {
		if f.Proof == nil {
			return nil, nil
		}
		p := &Proof{Proof: f.Proof.Proof}
		if number++; number > review.MaxProofs {
			p.Proof = review.Proof{Problem: review.ErrTooManyProofs.Error()}
		}
		p.Trial, err = try(number, p.Proof)
		return p, err
	})
}

// Restore gives each finding the proof and the trial that proofOf returns, or none.
func (r *Review) Restore(ctx context.Context, proofOf func(Finding) (*Proof, error)) error {
	const where, maxReason = "a proof", 400
	in := r.checker.newInspection(ctx)
	r.findings = slices.Clone(r.findings)
	for i, f := range r.findings {
		p, err := proofOf(f)
		if err != nil {
			return err
		} else if r.findings[i].Proof = p; p == nil {
			continue
		}
		reason, _ := in.redact(where, p.Reason).Cut(maxReason)
		p.Proof, p.Output, p.Reason = in.redactProof(p.Proof), in.redact(where, p.Output).String(), reason.String()
		if in.pass(p.Output); p.Verdict == review.Reproduced {
			p.evidence = in.markdown(where, sourceOf(p.Proof, shownOutput(p.Output)))
		} else { // as code, since it may quote the agent, and fit for a table's cell
			p.reason = in.markdown(where, markdown.Code(strings.ReplaceAll(p.Reason, "|", "¦")))
		}
	}
	others := slices.DeleteFunc(slices.Clone(r.findings), Finding.Reproduced)
	r.findings = append(slices.DeleteFunc(r.findings, func(f Finding) bool { return !f.Reproduced() }), others...)
	r.proving, r.masks = true, append(r.masks, in.masks...)
	return in.finish()
}

// shownOutput cuts output that grows when its odd characters are spelled out.
func shownOutput(output string) string {
	output = colourCode().ReplaceAllLiteralString(output, "")
	for len(markdown.Verbatim("", output)) > maxOutputBytes {
		output = "…" + strings.ToValidUTF8(output[len(output)/2:], "")
	}
	return output
}

// Shown is a reproduced finding at the top of a comment.
type Shown struct {
	Finding
	URL string // of its thread, if it has one
}

// opening returns what stands above the agent's text in a review whose proofs
// were run: the reproduced findings, with their evidence as far as room goes.
func (r *Review) opening(ctx context.Context, shown []Shown, room int) (string, error) {
	const maxBody = 2 << 10
	if r.proving && len(shown) == 0 && len(r.findings) > 0 {
		return "<kbd>No finding of this run is proven</kbd>", nil
	}
	in := r.checker.newInspection(ctx)
	heads := make([]string, len(shown))
	for i, s := range shown {
		place, _ := in.quietly(s.Place()).Cut(300)
		where := markdown.Code(place.String())
		if s.URL != "" {
			where = "[" + where + "](" + s.URL + ")"
		}
		body := s.Body
		if head, cut := body.Cut(max(maxBody, room/4/len(shown))); cut { // Rewriting closes an open fence.
			body = in.markdown("a finding", in.markdown("a finding", head.String()).String()+"\n\n…")
		}
		if heads[i] = fmt.Sprintf("%s **%s** · %s", Mark, where, s.Severity); len(body.String()) < room/2 {
			heads[i] += "\n\n" + body.String()
		}
		room -= len(heads[i]) + ownWords
	}
	var parts []string
	for i, s := range shown {
		evidence := s.Evidence(room)
		parts, room = append(parts, heads[i], evidence), room-len(evidence)
	}
	return strings.Join(parts, "\n\n"), in.finish()
}
