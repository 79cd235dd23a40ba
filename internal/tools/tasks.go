package tools

import (
	"bytes"
	"context"
	"errors"
	"os"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/fumehood/fumehood/internal/inspect"
)

// Tasks returns the work of the built-in tools that a confined child does.
func Tasks() inspect.Tasks { return inspect.Tasks{readTask, listTask, searchTask, splitTask} }

var (
	readTask   = inspect.Task[values, sight]{Name: "reads a file", Do: func(vs values) sight { return look((*viewer).readFile, vs) }}
	listTask   = inspect.Task[values, sight]{Name: "lists a directory", Do: func(vs values) sight { return look((*viewer).list, vs) }}
	searchTask = inspect.Task[values, sight]{Name: "searches", Do: func(vs values) sight { return look((*viewer).search, vs) }}
	splitTask  = inspect.Task[inspect.Bulk, splitDiff]{Name: "reads the diff", Do: split}
)

// sight is what a tool that only looks has to tell.
type sight struct {
	Output  string
	Showed  []string // the files that Output is of
	Refusal string
	LinkOut bool
}

func look(tool func(*viewer, values) (string, error), vs values) (s sight) {
	root, err := os.OpenRoot(".")
	if err == nil {
		defer root.Close()
		v := &viewer{files: files{root: root}}
		s.Output, err = tool(v, vs)
		s.Showed = v.showed
	}
	if err != nil {
		_, s.LinkOut = errors.AsType[alertError](err)
		s.Refusal = err.Error()
	}
	return s
}

// look has the child carry out a call. The files that it names are stamped
// here, so that no stamp is the child's word.
func (s *Server) look(ctx context.Context, task inspect.Task[values, sight], vs values, remember func(string, stamp)) (string, error) {
	seen, err := task.Run(ctx, s.child, vs)
	switch {
	case err != nil:
		return "", err
	case seen.LinkOut:
		return "", alertError{LinkOut, vs["path"]}
	case seen.Refusal != "":
		return "", errors.New(shorten(seen.Refusal, maxOutput))
	}
	for name, stamp := range s.files.stamps(seen.Showed) {
		remember(name, stamp)
	}
	return shorten(seen.Output, 8*maxOutput), nil
}

// splitDiff is a diff by file, with the files' parts one after another.
type splitDiff struct {
	inspect.Bulk
	Files []fileDiff
}

func split(diff inspect.Bulk) (s splitDiff) {
	parsed, _, err := gitdiff.Parse(bytes.NewReader(diff.Data))
	if err != nil || len(parsed) == 0 { // it may have been cut at a limit, and still serves as text
		return splitDiff{diff, []fileDiff{{Size: len(diff.Data)}}}
	}
	for _, file := range parsed {
		text := file.String()
		s.Data, s.Files = append(s.Data, text...), append(s.Files, fileDiff{file.OldName, file.NewName, len(text)})
	}
	return s
}
