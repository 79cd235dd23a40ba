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
		if !f.inThread {
			inText = append(inText, f.source)
		}
	}
	closing := paragraphs("---", p.table(), smallPrint(post.Statements, s.redactor), post.footer())
	text, err := post.Review.MarkdownWith(ctx, inText, forge.MaxBody-ownWordsBytes-maxNotesBytes-len(closing))
	return paragraphs(opening, text.String(), closing), err
}

// table lists the findings that the text does not hold, the most severe first.
func (p plan) table() string {
	const maxRows, maxRunes = 20, 80
	type row struct {
		severity    review.Severity
		place       forge.Place
		url, status string
	}
	var rows []row
	for _, f := range p.fresh {
		if f.inThread {
			rows = append(rows, row{f.Severity, f.Place, f.url, "new"})
		}
	}
	for _, e := range p.standing {
		if e.thread != nil {
			rows = append(rows, row{e.Severity, e.now, e.thread.URL, "still open"})
		} else {
			rows = append(rows, row{e.Severity, e.now, "", "still open: " + outbox.CodeInCell(excerpt(words(e.Body), maxRunes))})
		}
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(b.severity, a.severity) })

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
		lines = append(lines, fmt.Sprintf("| **%s** | %s | %s |", r.severity, where, r.status))
	}
	if len(rows) > maxRows {
		remarks = append(remarks, fmt.Sprintf("And %d more.", len(rows)-maxRows))
	}
	if len(p.fixed) > 0 {
		remarks = append(remarks, fmt.Sprintf("Fixed since the last review: %d.", len(p.fixed)))
	}
	return paragraphs(strings.Join(lines, "\n"), strings.Join(remarks, " "))
}
