package forge

import (
	"encoding/json"
	"errors"
	"net/url"
	"strings"
)

// Pull is a pull request with its commits pinned. As JSON it is pr.json.
type Pull struct {
	Version    int      `json:"version"`
	Repository string   `json:"repository"`
	Number     int      `json:"number"`
	URL        string   `json:"url"`
	Title      string   `json:"title"`
	Body       string   `json:"body"`
	Author     string   `json:"author"`
	Labels     []string `json:"labels"`
	Draft      bool     `json:"draft"`
	Fork       bool     `json:"fork"`
	Base       Branch   `json:"base"`
	Head       Branch   `json:"head"`
	// Request is the comment that asked for this run, if its author has write access.
	Request string `json:"request,omitempty"`

	// Trusted is the commit from which the operator's files are read. It is
	// empty if the token may not look it up; then no such file can be read.
	Trusted string `json:"-"`
	// Merge is the forge's own merge of Head, if the run was started on one.
	Merge string `json:"-"`
	// Queued says that Head is a merge queue's commit. Its review is not posted,
	// since it is of no commit that the pull request has.
	Queued bool `json:"-"`
	// ReadOnly says that this run is given a read-only token whatever it asks for.
	ReadOnly bool `json:"-"`
}

// Branch is one end of a pull request.
type Branch struct {
	Repository string `json:"repository"` // empty if the fork was deleted
	Ref        string `json:"ref"`
	SHA        string `json:"sha"`
}

// Instruction returns what follows a command such as "/review" in Request, and
// whether there is such a command. Quoted lines are left out: their words are
// someone else's.
func (p *Pull) Instruction() (text string, commanded bool) {
	request := strings.TrimSpace(p.Request)
	if !strings.HasPrefix(request, "/") {
		return "", false
	}
	for line := range strings.Lines(request[len(strings.Fields(request)[0]):]) {
		if !strings.HasPrefix(strings.TrimSpace(line), ">") {
			text += line
		}
	}
	return strings.TrimSpace(text), true
}

// JSON returns the content of pr.json.
func (p *Pull) JSON() []byte {
	data, _ := json.MarshalIndent(p, "", "  ") // strings and numbers always encode
	return append(data, '\n')
}

// IsCommitID reports whether s is a full SHA-1 or SHA-256 id.
func IsCommitID(s string) bool {
	return (len(s) == 40 || len(s) == 64) && strings.Trim(s, "0123456789abcdef") == ""
}

// IsRepository reports whether s is owner/name, and can stand in a path as it is.
func IsRepository(s string) bool {
	owner, name, _ := strings.Cut(s, "/")
	plain := func(s string) bool { return strings.Trim(s, ".") != "" && url.PathEscape(s) == s }
	return plain(owner) && plain(name)
}

// Check refuses a pull request that does not pin its commits.
func (p *Pull) Check() error {
	if p.Number <= 0 || !IsCommitID(p.Head.SHA) || !IsCommitID(p.Base.SHA) {
		return errors.New("the pull request lacks a number or the ids of its head and base commits; check GITHUB_EVENT_PATH")
	}
	return nil
}

// ApprovalLabel lets a fork's pull request be reviewed.
const ApprovalLabel = "fumehood"

// IsApproval reports whether a label is that one.
func IsApproval(label string) bool { return strings.EqualFold(label, ApprovalLabel) }
