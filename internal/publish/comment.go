package publish

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/fumehood/fumehood/internal/forge"
)

// marker opens a step's comment. It counts only as the very first line of a
// comment of our own, where nothing of the agent's can stand.
type marker struct{ step, commit string }

const markerFormat = "<!-- fumehood v1 step %s commit %s -->"

func (m marker) String() string { return fmt.Sprintf(markerFormat, m.step, m.commit) }

func markerOf(comment forge.Comment) (m marker) {
	if _, err := fmt.Sscanf(comment.Body, markerFormat, &m.step, &m.commit); err != nil || !forge.IsCommitID(m.commit) {
		return marker{}
	}
	return m
}

// fingerprint names a list of texts in 16 hex digits.
func fingerprint(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:8])
}

// refresh reads the step's comments.
func (s *Step) refresh(ctx context.Context) error {
	comments, err := s.forge.Comments(ctx)
	if err == nil {
		s.comments = slices.DeleteFunc(comments, func(c forge.Comment) bool { return markerOf(c).step != s.name })
	}
	return err
}

// isNewerThan reports whether the comment is about the current head, while a
// slower run is still busy with another commit.
func (s *Step) isNewerThan(commit, head string) bool {
	return len(s.comments) > 0 && commit != head && markerOf(s.comments[0]).commit == head
}

// write makes body the step's one comment, and returns its address.
func (s *Step) write(ctx context.Context, body string) (string, error) {
	if len(s.comments) > 0 {
		if address, err := s.update(ctx, body); !errors.Is(err, forge.ErrGone) {
			return address, err
		}
	}
	err := createOnce(ctx, func() error {
		created, err := s.forge.Create(ctx, s.redactor.Sprintf("%s", body))
		// Another run may have made one too.
		if err == nil && (s.refresh(ctx) != nil || len(s.comments) == 0) {
			s.comments = []forge.Comment{created}
		}
		return err
	}, func() (bool, error) {
		err := s.refresh(ctx)
		return len(s.comments) > 0, err
	})
	if err != nil {
		return "", err
	}
	return s.update(ctx, body)
}

// update writes body into the oldest comment, and deletes the others.
func (s *Step) update(ctx context.Context, body string) (string, error) {
	oldest, text := &s.comments[0], s.redactor.Sprintf("%s", body)
	if oldest.Body != text.String() {
		if err := s.forge.Edit(ctx, *oldest, text); err != nil {
			return "", err
		}
		oldest.Body = text.String()
	}
	for _, extra := range s.comments[1:] {
		if err := s.forge.Delete(ctx, extra); err != nil {
			return "", err
		}
	}
	s.comments = s.comments[:1]
	return oldest.URL, nil
}
