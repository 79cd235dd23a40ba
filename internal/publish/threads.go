package publish

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/fumehood/fumehood/internal/forge"
)

// maxThreads keeps a review readable, and within what a forge creates in one request.
const maxThreads = 50

// forThreads returns the findings that the forge would accept on their lines,
// and gives them the forge's spelling of their paths.
func forThreads(findings []*finding, hunks map[string][]*gitdiff.TextFragment) (placed []*finding) {
	for _, f := range findings {
		names := spellings(f.Path)
		f.Path = names[max(0, slices.IndexFunc(names, func(name string) bool { return hunks[name] != nil }))]
		inOneHunk := slices.ContainsFunc(hunks[f.Path], func(h *gitdiff.TextFragment) bool {
			first, count := h.NewPosition, h.NewLines
			if f.Left {
				first, count = h.OldPosition, h.OldLines
			}
			return f.Line > 0 && first <= int64(cmp.Or(f.StartLine, f.Line)) && int64(f.Line) < first+count
		})
		if inOneHunk && !f.textOnly && len(f.Body)+len(f.source.Evidence(forge.MaxBody)) <= forge.MaxBody-ownWordsBytes && len(placed) < maxThreads {
			placed = append(placed, f)
		}
	}
	return placed
}

// beginThreads posts the findings as one review, and marks those that are now
// on the pull request.
func (s *Step) beginThreads(ctx context.Context, findings []*finding) error {
	if len(findings) == 0 {
		return nil
	}
	var threads []forge.NewThread
	for _, f := range findings {
		threads = append(threads, forge.NewThread{Place: f.Place, Body: s.redactor.Sprintf("%s", s.threadBody(f))})
	}
	arrived := func() (bool, error) {
		err := s.findThreads(ctx, findings)
		return findings[0].inThread, err
	}
	body := s.redactor.Sprintf("Findings of an AI agent in Fumehood, on commit %s.", short(s.pull.Head.SHA))
	err := createOnce(ctx, func() error { return s.forge.Review(ctx, body, threads) }, arrived)
	if err == nil {
		for _, f := range findings {
			f.inThread = true
		}
		_ = s.findThreads(ctx, findings) // without it, the comment only lacks its links
	} else if errors.Is(err, forge.ErrRejected) {
		if kept, _ := arrived(); kept {
			return nil
		}
		// The forge does not say which thread it disliked. Ranges have the most rules.
		single := slices.DeleteFunc(slices.Clone(findings), func(f *finding) bool { return f.StartLine != 0 })
		if len(single) > 0 && len(single) < len(findings) {
			return s.beginThreads(ctx, single)
		}
	}
	return err
}

// findThreads marks the findings that have a thread. It deletes any second copy
// of a thread, which a request leaves that arrives after we have stopped waiting.
func (s *Step) findThreads(ctx context.Context, findings []*finding) error {
	threads, err := s.forge.Threads(ctx)
	seen := map[record]bool{}
	for _, t := range threads {
		r, _, ours := s.recordOf(t)
		if ours && seen[r] && !t.Answered {
			err = errors.Join(err, s.forge.Delete(ctx, t.Comment))
		} else if i := slices.IndexFunc(findings, func(f *finding) bool { return f.ID == r.ID }); ours && i >= 0 {
			findings[i].inThread, findings[i].url = true, t.URL
		}
		seen[r] = ours
	}
	return err
}

// foldFixed folds our own comment in each thread away. A thread in which anyone
// has replied is left for them to resolve.
func (s *Step) foldFixed(ctx context.Context, findings []*earlier) error {
	for _, e := range findings {
		if e.thread == nil {
			continue
		}
		err := s.forge.Edit(ctx, e.thread.Comment, s.redactor.Sprintf("%s", s.fixedThreadBody(e.record)))
		if err == nil && !e.thread.Answered {
			err = s.forge.Resolve(ctx, *e.thread)
		}
		if err != nil && !errors.Is(err, forge.ErrGone) {
			return err
		}
	}
	return nil
}
