package forge

import (
	"context"
	"errors"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/fumehood/fumehood/redact"
)

// MaxBody is the length in bytes that every forge allows a comment.
const MaxBody = 65_536

// The failures of a write that its caller acts on.
var (
	ErrReadOnly  = errors.New("the token may not comment on this pull request")
	ErrGone      = errors.New("it was deleted")
	ErrRejected  = errors.New("its content was refused")
	ErrUncertain = errors.New("it may have been carried out all the same")
)

// Conversation is what is said on one pull request. It lists only what was
// written with this run's identity, so nobody else's comment can be changed
// through it.
type Conversation interface {
	// Head returns the commit at which the pull request stands now.
	Head(ctx context.Context) (string, error)
	// Hunks returns, by path, the lines of the pinned head that take comments.
	Hunks(ctx context.Context) (map[string][]*gitdiff.TextFragment, error)

	// Comments returns our comments, oldest first.
	Comments(ctx context.Context) ([]Comment, error)
	Create(ctx context.Context, body redact.Text) (Comment, error)
	Edit(ctx context.Context, comment Comment, body redact.Text) error
	Delete(ctx context.Context, comment Comment) error

	// Threads returns the threads that we began, oldest first.
	Threads(ctx context.Context) ([]Thread, error)
	// Review begins threads on the pinned head. It neither approves nor objects.
	Review(ctx context.Context, body redact.Text, threads []NewThread) error
	// Resolve closes a thread if the token may, and else does nothing.
	Resolve(ctx context.Context, thread Thread) error

	// Check posts a verdict on a commit, which branch protection can require.
	Check(ctx context.Context, check Check) error
}

// Comment is a comment of ours.
type Comment struct {
	ID        int64
	Inline    bool // it begins a Thread
	Body, URL string
}

// Place is some lines of a file.
type Place struct {
	Path      string `json:"path"`
	StartLine int    `json:"start_line,omitempty"` // 0 unless it is before Line
	Line      int    `json:"line,omitempty"`       // the last line; 0 for the whole file
	Left      bool   `json:"left,omitempty"`       // the lines are counted before the change
}

// Thread is a discussion of some lines.
type Thread struct {
	Comment
	Place           // as it was when the thread began
	Commit   string // on which it began
	LineText string // of its last line there; empty if unknown
	// Only people with write access count: the pull request's author, too, can
	// reply to a thread and resolve it.
	Replies   []Reply
	Dismissed bool   // one of them resolved it
	Answered  bool   // anyone at all has replied
	Handle    string // what Resolve needs
}

// Reply is a comment in a Thread.
type Reply struct {
	Author string `json:"author"`
	Body   string `json:"body"`
}

// NewThread is a thread to begin.
type NewThread struct {
	Place
	Body redact.Text
}

// Check is a run's verdict.
type Check struct {
	Name, Commit   string
	Passed         bool
	Title, Summary redact.Text
	URL            string // optional
}
