package outbox

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/fumehood/fumehood/internal/inspect"
	"github.com/fumehood/fumehood/internal/outbox/markdown"
	"github.com/fumehood/fumehood/internal/review"
	"github.com/fumehood/fumehood/internal/scan"
	"github.com/fumehood/fumehood/redact"
)

// Tasks returns all the parsing that a check needs, for a confined child to do.
func Tasks() inspect.Tasks {
	return inspect.Tasks{rewriteTask, findingsTask, answerTask, patchTask, unpackTask, crossCheckTask}
}

var (
	rewriteTask    = inspect.Task[rewriting, markdown.Document]{Name: "reads Markdown", Do: rewrite}
	findingsTask   = inspect.Task[string, review.Parsed]{Name: "reads findings", Do: review.Parse}
	answerTask     = inspect.Task[string, review.Answer]{Name: "reads the agent's answer", Do: review.SplitAnswer}
	patchTask      = inspect.Task[inspect.Bulk, []edit]{Name: "reads the patch", Do: readEdits}
	unpackTask     = inspect.Task[packed, unpacked]{Name: "opens archives", Do: unpack}
	crossCheckTask = inspect.Task[string, []redact.Finding]{Name: "applies gitleaks' rules", Do: crossCheck}
)

type rewriting struct {
	Source string
	Links  markdown.Links
	Masked map[string]string
}

func rewrite(r rewriting) markdown.Document { return markdown.Rewrite(r.Source, r.Links, r.Masked) }

func crossCheck(text string) []redact.Finding {
	found, err := redact.CrossCheck(context.Background(), text) // the child's limit is the one on time
	if err != nil {
		return []redact.Finding{{Rule: redact.Unscanned}}
	}
	return found[:min(len(found), 1)]
}

type packed struct {
	inspect.Bulk
	Format scan.Format
	Room   int64
}

// unpacked is an archive's members, with their contents one after another.
type unpacked struct {
	inspect.Bulk
	Members []scan.Member
	Sizes   []int64
	Problem string // why the rest could not be read
}

func unpack(p packed) (u unpacked) {
	var contents bytes.Buffer
	err := scan.Unpack(p.Format, bytes.NewReader(p.Data), p.Room, func(m scan.Member, content io.Reader) error {
		size, err := io.CopyN(&contents, content, p.Room-int64(contents.Len()))
		u.Members, u.Sizes = append(u.Members, m), append(u.Sizes, size)
		switch {
		case err == nil || len(u.Members) > scan.MaxMembers:
			return scan.ErrExpands
		case errors.Is(err, io.EOF):
			return nil
		}
		return err
	})
	if u.Data = contents.Bytes(); err != nil {
		u.Problem = err.Error()
	}
	return u
}

// unpack is the scan.Unpacker that leaves the parsing to the child. What it
// visits is redacted and packed anew here, so no byte of the child's is kept.
func (in *inspection) unpack(format scan.Format, src io.Reader, room int64, visit func(scan.Member, io.Reader) error) error {
	data, err := io.ReadAll(src) // the scan keeps it within its room
	if err != nil {
		return err
	}
	u, err := unpackTask.Run(in.ctx, in.Parser, packed{inspect.Bulk{Data: data}, format, min(room, inspect.MaxBulk)})
	if err != nil {
		in.fail(err)
		return err
	}
	contents := bytes.NewBuffer(u.Data)
	for i, m := range u.Members[:min(len(u.Members), len(u.Sizes))] {
		if err := visit(m, bytes.NewReader(contents.Next(int(max(u.Sizes[i], 0))))); err != nil {
			return err
		}
	}
	if u.Problem != "" {
		return errors.New(u.Problem)
	}
	return nil
}
