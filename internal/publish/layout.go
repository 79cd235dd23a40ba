package publish

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/outbox"
	"github.com/fumehood/fumehood/internal/review"
)

// compose returns the step's comment without its notes: the agent's text, the
// findings that have no thread, a table of the others, and the small print.
func (s *Step) compose(ctx context.Context, post Post, p plan, outdated bool) (string, error) {
	opening := marker{s.name, post.Commit}.String()
	if outdated {
		opening = paragraphs(opening, notice("Commits have been pushed since "+short(post.Commit)+", which this review is of."))
	}
	var inText []outbox.Finding
	for _, f := range p.fresh {
		if !f.inThread && !f.source.Reproduced() {
			inText = append(inText, f.source)
		}
	}
	closing := paragraphs("---", p.table(post), smallPrint(post.Statements, s.redactor), post.footer())
	told := post.Review
	if len(p.fresh) == 0 { // then nothing is to be said of their proofs
		told = told.TextAlone()
	}
	text, err := told.Compose(ctx, p.shown(), inText, forge.MaxBody-ownWordsBytes-maxNotesBytes-p.provenBytes(post)-len(closing))
	return paragraphs(opening, text.String(), closing), err
}

// table lists the findings that the text does not hold, the reproduced and the
// most severe first.
func (p plan) table(post Post) string {
	const maxRows, maxRunes = 20, 80
	type row struct {
		severity    review.Severity
		place       forge.Place
		url, status string
		proof       string
	}
	var rows []row
	for _, f := range p.fresh {
		if f.inThread {
			rows = append(rows, row{f.Severity, f.Place, f.url, "new", f.source.ProofLine()})
		}
	}
	for _, e := range p.standing {
		if e.thread != nil {
			rows = append(rows, row{e.Severity, e.now, e.thread.URL, "still open", p.proofStatus(e, post)})
		} else {
			rows = append(rows, row{e.Severity, e.now, "", "still open: " + outbox.CodeInCell(excerpt(words(e.Body), maxRunes)), p.proofStatus(e, post)})
		}
	}
	rank := func(r row) review.Severity {
		if strings.HasPrefix(r.proof, outbox.Mark) {
			return r.severity + review.Critical
		}
		return r.severity
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(rank(b), rank(a)) })

	var lines, remarks []string
	for i, r := range rows[:min(len(rows), maxRows)] {
		if i == 0 {
			lines = append(lines, "| Severity | Where | Status |", "|---|---|---|")
		}
		where := excerpt(r.place.Path, maxRunes)
		if r.place.Line != 0 {
			where += fmt.Sprint(":", r.place.Line)
		}
		if where = outbox.CodeInCell(where); r.url != "" {
			where = "[" + where + "](" + r.url + ")"
		}
		lines = append(lines, fmt.Sprintf("| **%s** | %s | %s |", r.severity, where, strings.TrimSuffix(r.status+" · "+r.proof, " · ")))
	}
	if len(rows) > maxRows {
		remarks = append(remarks, fmt.Sprintf("And %d more.", len(rows)-maxRows))
	}
	if len(p.fixed) > 0 {
		remarks = append(remarks, fmt.Sprintf("Fixed since the last review: %d.", len(p.fixed)))
	}
	if measured := slices.DeleteFunc(slices.Clone(p.fixed), func(e *earlier) bool { return post.Again[e.ID] != review.PassesNow }); len(measured) > 0 {
		remarks = append(remarks, fmt.Sprintf("Of those, with a test that failed and now passes: %d.", len(measured)))
	}
	return paragraphs(strings.Join(lines, "\n"), strings.Join(remarks, " "))
}
