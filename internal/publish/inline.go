package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/outbox"
)

// maxInline keeps a review readable, and within what a forge creates in one request.
const maxInline = 50

// placed is a finding whose lines are in the diff.
type placed struct {
	outbox.Finding
	index  int    // among the review's findings
	path   string // as the forge lists it
	marker string // opens the comment; the same on a later run, even if the line has moved
}

type inlineResult struct {
	left             []outbox.Finding // for the text
	posted, repeated int
	err              error
}

func (r inlineResult) summary() string {
	var parts []string
	if r.posted > 0 {
		parts = append(parts, fmt.Sprintf("%d new", r.posted))
	}
	if r.repeated > 0 {
		parts = append(parts, fmt.Sprintf("%d from an earlier run", r.repeated))
	}
	if parts == nil {
		return ""
	}
	return "*Inline comments: " + strings.Join(parts, ", ") + ".*"
}

// postInline posts the findings that fit the diff and are new. What it cannot
// post, for whatever reason, is left for the text.
func (s *Step) postInline(ctx context.Context, findings []outbox.Finding) (result inlineResult) {
	files, err := s.forge.Hunks(ctx)
	if err != nil {
		return inlineResult{left: findings, err: err}
	}
	earlier, err := s.inlineMarkers(ctx)
	if err != nil {
		return inlineResult{left: findings, err: err}
	}
	var fresh []placed
	done := map[int]bool{}
	for _, p := range s.place(findings, files) {
		if earlier[p.marker] {
			done[p.index] = true
			result.repeated++
		} else if len(fresh) < maxInline {
			fresh = append(fresh, p)
		}
	}
	fresh, result.err = s.review(ctx, fresh)
	if result.err == nil {
		result.err = s.deleteCopies(ctx)
	}
	for _, p := range fresh {
		done[p.index] = true
		result.posted++
	}
	for i, f := range findings {
		if !done[i] {
			result.left = append(result.left, f)
		}
	}
	return result
}

// place returns the findings that the forge would accept as inline comments.
func (s *Step) place(findings []outbox.Finding, hunks map[string][]*gitdiff.TextFragment) []placed {
	var all []placed
	for i, f := range findings {
		// Models copy the prefix of a diff's header.
		names := []string{f.Path.String(), strings.TrimPrefix(f.Path.String(), "b/"), strings.TrimPrefix(f.Path.String(), "a/")}
		path := names[max(0, slices.IndexFunc(names, func(name string) bool { return hunks[name] != nil }))]
		if len(f.Body.String()) > forge.MaxBody-ownWordsBytes {
			continue
		}
		if line, ok := lineInDiff(hunks[path], f); ok {
			id := fingerprint(s.name, path, string(f.Side), strings.TrimSpace(line), strings.Join(strings.Fields(f.Body.String()), " "))
			all = append(all, placed{Finding: f, index: i, path: path, marker: "<!-- fumehood v1 finding " + id + " -->"})
		}
	}
	return all
}

// lineInDiff returns the text of f's last line, if all its lines are in one hunk.
func lineInDiff(hunks []*gitdiff.TextFragment, f outbox.Finding) (string, bool) {
	for _, hunk := range hunks {
		number, onSide := hunk.NewPosition, gitdiff.Line.New
		if f.Side == outbox.Left {
			number, onSide = hunk.OldPosition, gitdiff.Line.Old
		}
		if int64(cmp.Or(f.StartLine, f.Line)) < number {
			break
		}
		for _, line := range hunk.Lines {
			if !onSide(line) {
				continue
			}
			if number == int64(f.Line) {
				return line.Line, true
			}
			number++
		}
	}
	return "", false
}

// inlineMarkers returns the first lines of our threads.
func (s *Step) inlineMarkers(ctx context.Context) (map[string]bool, error) {
	threads, err := s.forge.Threads(ctx)
	markers := map[string]bool{}
	for _, t := range threads {
		first, _, _ := strings.Cut(t.Body, "\n")
		markers[strings.TrimSpace(first)] = true
	}
	return markers, err
}

// review posts the findings as one review, and returns those that are now on
// the pull request.
func (s *Step) review(ctx context.Context, findings []placed) ([]placed, error) {
	if len(findings) == 0 {
		return nil, nil
	}
	var threads []forge.NewThread
	for _, f := range findings {
		place := forge.Place{Path: f.path, StartLine: f.StartLine, Line: f.Line, Left: f.Side == outbox.Left}
		threads = append(threads, forge.NewThread{Place: place, Body: s.redactor.Sprintf("%s\n\n%s", f.marker, f.Body)})
	}
	arrived := func() (bool, error) {
		markers, err := s.inlineMarkers(ctx)
		return markers[findings[0].marker], err
	}
	body := s.redactor.Sprintf("Findings of an AI agent in Fumehood, on commit %s.", short(s.pull.Head.SHA))
	err := createOnce(ctx, func() error { return s.forge.Review(ctx, body, threads) }, arrived)
	if errors.Is(err, forge.ErrRejected) {
		if kept, _ := arrived(); kept {
			return findings, nil
		}
		// The forge does not say which thread it disliked. Ranges have the most rules.
		single := slices.DeleteFunc(slices.Clone(findings), func(f placed) bool { return f.StartLine != 0 })
		if len(single) > 0 && len(single) < len(findings) {
			return s.review(ctx, single)
		}
	}
	if err != nil {
		return nil, err
	}
	return findings, nil
}

// deleteCopies removes the threads that were begun twice after all, by a
// request that arrived after we had stopped waiting for it.
func (s *Step) deleteCopies(ctx context.Context) error {
	threads, err := s.forge.Threads(ctx)
	seen := map[forge.Thread]bool{}
	for _, t := range threads {
		same := forge.Thread{Comment: forge.Comment{Body: t.Body}, Place: t.Place}
		if seen[same] && strings.HasPrefix(t.Body, "<!-- fumehood ") {
			err = errors.Join(err, s.forge.Delete(ctx, t.Comment))
		}
		seen[same] = true
	}
	return err
}
