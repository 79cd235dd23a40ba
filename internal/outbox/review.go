package outbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/outbox/markdown"
	"github.com/fumehood/fumehood/redact"
)

// Review is what may be published of an outbox.
type Review struct {
	checker   Checker
	text      redact.Text
	findings  []Finding
	artifacts []artifact
	patch     redact.Text
	masks     []Mask
	omissions []Omission
	lost      error
}

// Mask tells of one secret that was masked.
type Mask struct {
	Secret string // the name of a known secret, or a rule's id
	Known  bool
	Where  redact.Text
}

// Omission tells of a file that was withheld or a finding that was skipped.
// Its texts are redacted, but may hold any character.
type Omission struct {
	What redact.Text
	Why  redact.Text
}

// Empty reports whether there is nothing to post: no text and no finding.
func (r *Review) Empty() bool { return r.text.String() == "" && len(r.findings) == 0 }

// Lost says why a review that the agent wrote cannot be read, or is nil. What
// is left of such a review may be saved, but must not pass for the whole.
func (r *Review) Lost() error { return r.lost }

// Text returns the review's text, without the findings.
func (r *Review) Text() redact.Text { return r.text }

// Findings returns the findings in the agent's order.
func (r *Review) Findings() []Finding { return slices.Clone(r.findings) }

// Masks returns what was masked.
func (r *Review) Masks() []Mask { return slices.Clone(r.masks) }

// Omissions returns what was left out.
func (r *Review) Omissions() []Omission { return slices.Clone(r.omissions) }

const cutNotice = "\n\n*The review was cut here. The whole of it is in the run's result directory.*"

// Markdown returns the text and all findings as one document of at most limit bytes.
func (r *Review) Markdown(ctx context.Context, limit int) (redact.Text, error) {
	return r.MarkdownWith(ctx, r.findings, limit)
}

// MarkdownWith is Markdown with only the given findings. It checks the document
// again, since joining and cutting make a new text.
func (r *Review) MarkdownWith(ctx context.Context, findings []Finding, limit int) (redact.Text, error) {
	var joined strings.Builder
	joined.WriteString(r.text.String())
	for i, f := range findings {
		if i == 0 {
			joined.WriteString("\n\n### Findings")
		}
		fmt.Fprintf(&joined, "\n\n**%s**", markdown.Code(f.Place()))
		if f.Side == Left {
			joined.WriteString(" (before the change)")
		}
		joined.WriteString("\n\n" + f.Body.String())
	}

	const where = "the review"
	in := r.checker.newInspection(ctx)
	whole := in.markdown(where, joined.String())
	text := whole
	for keep := limit - len(cutNotice); len(text.String()) > limit; {
		if keep <= 0 {
			return redact.Text{}, fmt.Errorf("the review does not fit in %d bytes", limit)
		}
		in = r.checker.newInspection(ctx)
		head, _ := whole.Cut(keep)
		// Rewriting closes an open fence, and disarms what a cut code span held.
		text = in.markdown(where, in.markdown(where, head.String()).String()+cutNotice)
		keep -= min(len(text.String())-limit+16, (keep+1)/2)
	}
	if err := in.finish(); err != nil {
		return redact.Text{}, err
	}
	return text, nil
}

// Save writes review.md, findings.json, files/ and changes.patch into dir, but
// none that would be empty.
func (r *Review) Save(dir string) error {
	if err := r.save(dir); err != nil {
		return fmt.Errorf("saving the review: %w", err)
	}
	return nil
}

// Discard removes from dir what Save wrote.
func (r *Review) Discard(dir string) (err error) {
	for _, name := range []string{reviewFile, findingsFile, filesDir, PatchFile} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
	}
	return err
}

func (r *Review) save(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	files := map[string][]byte{}
	if text := r.text.String(); text != "" {
		files[reviewFile] = []byte(text + "\n")
	}
	if patch := r.patch.String(); patch != "" {
		files[PatchFile] = []byte(patch)
	}
	if len(r.findings) > 0 {
		var data bytes.Buffer
		encoder := json.NewEncoder(&data)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		if err := encoder.Encode(r.findings); err != nil {
			return err
		}
		files[findingsFile] = data.Bytes()
	}
	for _, a := range r.artifacts {
		files[filesDir+"/"+a.name.String()] = a.data
	}
	for name, data := range files {
		if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		if err := root.WriteFile(name, data, 0o644); err != nil {
			return err
		}
	}
	return nil
}
