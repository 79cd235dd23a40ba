package tools

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/fumehood/fumehood/runner"
)

// maxLocalDiff bounds the change that git is asked for when there is no pull request.
const maxLocalDiff = 64 << 20

// fileDiff is one file's part of the change under review.
type fileDiff struct {
	oldPath, path string
	text          string
	stamp         *stamp // of the file as the change leaves it; nil if there is none to read
}

// loadChange splits the change by file. It runs before any tool, so the stamps
// are those of the files that the diff describes.
func (s *Server) loadChange(ctx context.Context) error {
	diff := s.config.Diff
	if diff == nil {
		var err error
		if diff, err = s.localDiff(ctx); err != nil {
			return err
		}
	}
	parsed, _, err := gitdiff.Parse(bytes.NewReader(diff))
	if err != nil { // it may have been cut at a limit, and still serves as text
		s.change = []fileDiff{{text: string(diff)}}
		return nil
	}
	for _, file := range parsed {
		part := fileDiff{oldPath: file.OldName, path: file.NewName, text: file.String()}
		if _, stamp, err := s.files.read(part.path); err == nil {
			part.stamp = &stamp
		}
		s.change = append(s.change, part)
	}
	return nil
}

// localDiff returns the uncommitted work or else the last commit; nothing outside a repository.
func (s *Server) localDiff(ctx context.Context) ([]byte, error) {
	if _, err := s.files.root.Lstat(".git"); err != nil {
		return nil, nil
	}
	config := s.config.Sandbox
	config.ReadOnly, config.Rules, config.Limits.Output = true, runner.Rules{}, maxLocalDiff
	for _, args := range [][]string{{"git", "diff", "HEAD", "--"}, {"git", "show", "--format=", "--first-parent", "HEAD", "--"}} {
		var diff bytes.Buffer
		if _, err := s.runSandboxed(ctx, config, runner.Command{Args: args, Env: s.config.Env, Stdout: &diff}); err != nil || diff.Len() > 0 {
			return diff.Bytes(), err
		}
	}
	return nil, nil
}

func (s *Server) diff(_ context.Context, vs values) (string, error) {
	under := vs["path"]
	var text strings.Builder
	if under == "." && s.config.Description != "" {
		fmt.Fprintf(&text, "The author's description:\n%s\n\n", s.config.Description)
	}
	for _, part := range s.change {
		if within(part.path, under) || within(part.oldPath, under) {
			text.WriteString(part.text)
			if part.stamp != nil {
				s.files.glimpse(part.path, *part.stamp)
			}
		}
	}
	if text.Len() == 0 {
		return "[no changes]", nil
	}
	return page(text.String(), vs.number("start_line", 1), math.MaxInt, false)
}
