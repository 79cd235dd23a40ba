package job

import (
	"fmt"

	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/publish"
	"github.com/fumehood/fumehood/internal/review/coverage"
)

// withCoverage adds what the model was shown. For nil, nothing is claimed.
func (d draft) withCoverage(c *coverage.Result) draft {
	if d.Unread = c == nil || c.Shown < c.Changed; c == nil {
		return d
	}
	said := publish.Statement{Text: fmt.Sprintf("The model was shown %d of %d changed files. Shown is not understood.", c.Shown, c.Changed), Names: c.Unread}
	if d.Unread {
		said.Text += " Not shown in full:"
	}
	d.Statements = append([]publish.Statement{said}, d.Statements...)
	return d
}

func savedCoverage(saved *audit.Coverage[string]) *coverage.Result {
	if saved == nil {
		return nil
	}
	c := &coverage.Result{Shown: saved.Shown, Changed: saved.Changed}
	for _, f := range saved.Unread {
		c.Unread = append(c.Unread, f.Path)
	}
	return c
}
