package publish

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/audit"
	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/outbox"
	"github.com/fumehood/fumehood/redact"
)

// Statement is something that the supervisor measured, such as which files the
// diff hides. It stands in the comment where the agent cannot write.
type Statement struct {
	Text  string   // our own words, with nothing of the pull request's
	Names []string // follow the text as code, and may hold anything
}

func (p Post) validate() error {
	hex, isDigest := strings.CutPrefix(p.Digest, "sha256:")
	tier := strings.TrimSuffix(strings.TrimSuffix(p.Isolation, audit.WithoutLandlock), audit.Emulated)
	switch {
	case !isDigest || len(hex) != 64 || !forge.IsCommitID(hex):
		return errors.New("the tree's digest is not of the form sha256:HEX")
	case !forge.IsCommitID(p.Commit):
		return errors.New("the reviewed commit is not a commit id")
	case tier == "" || len(tier) > 20 || strings.Trim(tier, "abcdefghijklmnopqrstuvwxyz") != "":
		return errors.New("the isolation tier is not a tier's name")
	}
	return nil
}

// footer is small print, which an agent cannot write: it has no HTML.
func (p Post) footer() string {
	tree := "read-only"
	if p.Writable {
		tree = "writable"
	}
	// The agent itself chooses the model's name, and a saved result claims the agent's.
	quote := func(name string) string { return outbox.CodeInCell(excerpt(name, 60)) }
	footer := "Written by an AI agent in Fumehood"
	if p.Agent != "" {
		footer += " · agent " + quote(p.Agent)
	}
	for _, model := range p.Models[:min(len(p.Models), 3)] {
		footer += " · model " + quote(model)
	}
	if u := p.Usage; u.Requests > 0 {
		footer += fmt.Sprintf(" · tokens: %d input, %d cached, %d output", u.InputTokens-u.CachedTokens, u.CachedTokens, u.OutputTokens)
	}
	footer += fmt.Sprintf(" · commit %s · %s tree `%s` · isolation: %s",
		short(p.Commit), tree, p.Digest[:len("sha256:")+32], strings.NewReplacer(audit.WithoutLandlock, " without Landlock (weaker)", audit.Emulated, ", emulated (for tests)").Replace(p.Isolation))
	if u, err := url.Parse(p.RunURL); err == nil && strings.HasPrefix(u.Scheme, "http") && len(p.RunURL) < 500 && !strings.ContainsAny(p.RunURL, "<>() ") {
		footer += " · [run](" + p.RunURL + ")"
	}
	return "<sub>" + footer + "</sub>"
}

// smallPrint gives each statement a paragraph, with the names that fit.
func smallPrint(statements []Statement, redactor *redact.Redactor) string {
	const maxNamesBytes = 2048
	var all []string
	for _, s := range statements {
		var names []string
		size := 0
		for i, name := range s.Names {
			name = outbox.CodeInCell(redactor.Sprintf("%s", name).String())
			if size += len(name) + len(", "); size > maxNamesBytes {
				names = append(names, fmt.Sprintf("and %d more", len(s.Names)-i))
				break
			}
			names = append(names, name)
		}
		all = append(all, "<sub>"+strings.TrimSpace(s.Text+" "+strings.Join(names, ", "))+"</sub>")
	}
	return paragraphs(all...)
}

func short(commit string) string { return "`" + commit[:12] + "`" }

func paragraphs(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}
