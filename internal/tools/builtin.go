package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"strings"

	"github.com/fumehood/fumehood/internal/review"
)

// builtin is a tool that every agent has. What it reads, a confined child parses.
type builtin struct {
	name, description string
	params            params
	do                func(s *Server, ctx context.Context, vs values) (string, error)
}

const (
	writeFileTool = "write_file"

	maxPathLength    = 4095
	maxContentLength = 1 << 20
	maxIDLength      = 64
	maxFindings      = 200
)

func builtins(withProofs bool) []builtin {
	file := param{name: "path", kind: pathKind, maxLength: maxPathLength}
	under := param{name: "path", kind: pathKind, maxLength: maxPathLength, fallback: json.RawMessage(`"."`)}
	line := func(name, description string) param {
		return param{name: name, description: description, kind: integerKind, min: 1, max: math.MaxInt32, optional: true}
	}
	text := func(name, description string) param {
		return param{name: name, description: description, kind: textKind, maxLength: maxContentLength}
	}
	resume := line("start_line", "Where to go on after output that was cut")
	finding := params{
		file,
		{name: "line", description: "The line's number in the new file", kind: integerKind, min: 1, max: math.MaxInt32},
		line("start_line", "The first line, for a range"),
		{name: "side", description: "LEFT for a deleted line, by its old number", kind: enumKind, values: []string{"RIGHT", "LEFT"}, optional: true},
		text("body", "What goes wrong, when, and how to fix it, in Markdown"),
		{name: "severity", description: "How much it matters; medium if left out", kind: enumKind, values: []string{"critical", "high", "medium", "low"}, optional: true},
		{name: "suggestion", description: "The exact text that is to replace these lines", kind: textKind, maxLength: maxContentLength, optional: true},
		{name: "id", description: "The id of the earlier finding, if this is the same one", kind: textKind, maxLength: maxIDLength, optional: true},
	}
	fixed := params{{name: "id", description: "The earlier finding's id", kind: textKind, maxLength: maxIDLength}}
	var forProofs []builtin
	if withProofs {
		proof := proofParam()
		proof.optional = true
		finding, forProofs = append(finding, proof), []builtin{tryProofTool(finding)}
	}
	return append([]builtin{
		{"diff", "Show the change under review, or its part under one path.", params{under, resume}, (*Server).diff},
		{
			"read_file", "Read a text file, with line numbers.",
			params{file, line("start_line", "The first line, counting from 1"), line("end_line", "The last line")}, (*Server).readFile,
		},
		{"list", "List a directory.", params{under, resume}, (*Server).list},
		{
			"search", "Find the lines that match a regular expression, in a file or in all beneath a directory.",
			params{{name: "pattern", description: "In RE2 syntax; (?i) ignores case", kind: textKind, maxLength: defaultMaxLength}, under}, (*Server).search,
		},
		{writeFileTool, "Create or replace a file, all at once.", params{file, text("content", "The whole new content")}, (*Server).writeFile},
		{
			"submit_review", "Hand in the review. A later call replaces an earlier one.",
			params{
				text("summary", "The review's text, in Markdown"),
				{name: "findings", description: "Comments on single places", kind: listKind, item: finding, maxLength: maxFindings, optional: true},
				{name: "fixed", description: "Earlier findings that the change has fixed", kind: listKind, item: fixed, maxLength: maxFindings, optional: true},
			}, (*Server).submitReview,
		},
	}, forProofs...)
}

func (s *Server) readFile(ctx context.Context, vs values) (string, error) {
	if _, shown := s.files.shown[vs["path"]]; shown && len(s.files.stamps([]string{vs["path"]})) == 0 {
		delete(s.files.shown, vs["path"]) // the agent now learns that it is not the file that it saw
	}
	return s.look(ctx, readTask, vs, s.files.remember)
}

func (s *Server) list(ctx context.Context, vs values) (string, error) {
	return s.look(ctx, listTask, vs, s.files.rememberExcerpt)
}

func (s *Server) search(ctx context.Context, vs values) (string, error) {
	return s.look(ctx, searchTask, vs, s.files.rememberExcerpt)
}

func (s *Server) writeFile(_ context.Context, vs values) (string, error) {
	name := vs["path"]
	if err := s.files.checkFresh(name); err != nil {
		return "", err
	}
	resolved, _, err := s.files.resolve(name)
	if err != nil {
		return "", err
	}
	mode := fs.FileMode(0o644)
	if info, err := s.files.root.Lstat(resolved); err == nil {
		if !info.Mode().IsRegular() {
			return "", fmt.Errorf("%q is not a regular file", name)
		}
		mode = info.Mode().Perm()
	}
	// The file's other names that are fresh now must not turn stale by this write.
	names := []string{name}
	for other, was := range s.files.shown {
		if was.path == resolved && !s.files.changed(other) {
			names = append(names, other)
		}
	}
	if err := s.config.Sandbox.Workspace.WriteFile(resolved, []byte(vs["content"]), mode); err != nil {
		return "", plain(name, err)
	}
	_, stamp, err := s.files.read(resolved)
	if err != nil {
		return "", err
	}
	for _, name := range names {
		s.files.remember(name, stamp)
	}
	return fmt.Sprintf("Wrote %d bytes.", len(vs["content"])), nil
}

func (s *Server) submitReview(_ context.Context, vs values) (string, error) {
	if strings.TrimSpace(vs["summary"]) == "" {
		return "", errors.New("summary must not be empty; if you found nothing, say so")
	}
	var findings []json.RawMessage
	var fixed []struct{ ID json.RawMessage }
	if err := errors.Join(json.Unmarshal([]byte(cmp.Or(vs["findings"], "[]")), &findings), json.Unmarshal([]byte(cmp.Or(vs["fixed"], "[]")), &fixed)); err != nil {
		return "", err
	}
	for _, f := range fixed {
		findings = append(findings, fmt.Appendf(nil, `{"id":%s,"fixed":true}`, f.ID))
	}
	list, err := json.Marshal(findings)
	if err != nil {
		return "", err
	}
	s.review = &review.Answer{Text: vs["summary"], Findings: string(list)}
	return "The review is handed in. You are done.", nil
}
