package tools

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/fumehood/fumehood/internal/inspect"
	"github.com/fumehood/fumehood/runner"
)

// maxLocalDiff bounds the change that git is asked for when there is no pull request.
const maxLocalDiff = 64 << 20

// fileDiff is one file's part of the change under review.
type fileDiff struct {
	OldPath, Path string
	Size          int
}

// change is the change under review.
type change struct {
	splitDiff
	stamps map[string]stamp // of the files as it leaves them
	err    error            // why it is not known
}

// loadChange runs before any tool, so the stamps are those of the files that
// the diff describes. It also starts the child, which no call then waits for.
func (s *Server) loadChange(ctx context.Context) (c change, err error) {
	diff := s.config.Diff
	if diff == nil {
		diff, c.err = s.localDiff(ctx)
	}
	if c.splitDiff, err = splitTask.Run(ctx, s.child, inspect.Bulk{Data: diff}); err != nil {
		return c, err
	}
	var names []string
	for _, part := range c.Files {
		names = append(names, part.Path)
	}
	c.stamps = s.files.stamps(names)
	return c, nil
}

// localDiff returns the uncommitted work or else the last commit.
func (s *Server) localDiff(ctx context.Context) ([]byte, error) {
	if _, err := s.files.root.Lstat(".git"); err != nil {
		return nil, errors.New("the workspace is no git repository; review its files")
	}
	config := s.config.Sandbox
	config.ReadOnly, config.Rules, config.Limits.Output = true, runner.Rules{}, maxLocalDiff
	for _, args := range [][]string{{"git", "diff", "HEAD", "--"}, {"git", "show", "--format=", "--first-parent", "HEAD", "--"}} {
		var diff bytes.Buffer
		var complaint excerpt
		result, err := s.runSandboxed(ctx, config, runner.Command{Args: args, Env: s.config.Env, Stdout: &diff, Stderr: &complaint})
		if failure := ending(result, err, config.Limits); failure != "" {
			return nil, fmt.Errorf("git %s failed (%s)\n%s", args[1], failure, &complaint)
		} else if diff.Len() > 0 {
			return diff.Bytes(), nil
		}
	}
	return nil, nil
}

func (s *Server) diff(_ context.Context, vs values) (string, error) {
	if s.change.err != nil {
		return "", fmt.Errorf("the change is not known: %w", s.change.err)
	}
	under := vs["path"]
	var text strings.Builder
	if under == "." && s.config.Description != "" {
		fmt.Fprintf(&text, "The author's description:\n%s\n\n", s.config.Description)
	}
	parts := bytes.NewBuffer(s.change.Data)
	for _, part := range s.change.Files {
		content := parts.Next(max(part.Size, 0))
		if unsplit := part.Path+part.OldPath == ""; unsplit || within(part.Path, under) || within(part.OldPath, under) {
			text.Write(content)
			if stamp, ok := s.change.stamps[part.Path]; ok {
				s.files.rememberExcerpt(part.Path, stamp)
			}
		}
	}
	if text.Len() == 0 {
		return "[no changes]", s.files.checkPath(under, false) // a misspelt path is no proof of that
	}
	return page(text.String(), vs.number("start_line", 1), math.MaxInt, false)
}
