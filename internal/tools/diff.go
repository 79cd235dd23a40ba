package tools

import (
	"bytes"
	"context"
	"errors"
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
func (s *Server) loadChange(ctx context.Context) (change []fileDiff, err error) {
	diff := s.config.Diff
	if diff == nil {
		if diff, err = s.localDiff(ctx); err != nil {
			return nil, err
		}
	}
	parsed, _, err := gitdiff.Parse(bytes.NewReader(diff))
	if err != nil || len(parsed) == 0 { // it may have been cut at a limit, and still serves as text
		return []fileDiff{{text: string(diff)}}, nil
	}
	for _, file := range parsed {
		part := fileDiff{oldPath: file.OldName, path: file.NewName, text: file.String()}
		if _, stamp, err := s.files.read(part.path); err == nil {
			part.stamp = &stamp
		}
		change = append(change, part)
	}
	return change, nil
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
	if s.changeErr != nil {
		return "", fmt.Errorf("the change is not known: %w", s.changeErr)
	}
	under := vs["path"]
	var text strings.Builder
	if under == "." && s.config.Description != "" {
		fmt.Fprintf(&text, "The author's description:\n%s\n\n", s.config.Description)
	}
	for _, part := range s.change {
		if unsplit := part.path+part.oldPath == ""; unsplit || within(part.path, under) || within(part.oldPath, under) {
			text.WriteString(part.text)
			if part.stamp != nil {
				s.files.rememberExcerpt(part.path, *part.stamp)
			}
		}
	}
	if text.Len() == 0 {
		return "[no changes]", s.files.checkPath(under, false) // a misspelt path is no proof of that
	}
	return page(text.String(), vs.number("start_line", 1), math.MaxInt, false)
}
