// Package forge is the seam between a run and the service that hosts its pull
// request. Each folder below it is one such service.
package forge

import (
	"context"
	"net/http"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/scopes"
)

// Forge is a connection to one repository, for one run.
type Forge interface {
	// Resolve returns the pull request of that number or, for 0, the event's.
	// It is nil if the event is of a kind that has none. The error may be a *Skip.
	Resolve(ctx context.Context, number int) (*Pull, error)
	// Admit returns a *Skip unless someone entitled has asked for a review of
	// this very head.
	Admit(ctx context.Context, pull *Pull) error
	// Diff returns the change from the merge base to the pinned head.
	Diff(ctx context.Context, pull *Pull) (Diff, error)
	// Remote says how git fetches from the repository.
	Remote(ctx context.Context) (Remote, error)
	// Conversation makes no request, and asks for write access only when it writes.
	Conversation(pull *Pull) Conversation
	// Related makes no request.
	Related(pull *Pull) Related

	// API says how the broker reaches the forge for an agent.
	API() API
	// HasToken reports whether the run has any credential for the forge.
	HasToken() bool
	// Token returns a source of tokens for set. Where the forge can narrow a
	// token, they carry no more.
	Token(set scopes.Set) (TokenSource, error)
	// Close revokes the tokens that were minted.
	Close(ctx context.Context) error
}

// A Connector returns its Forge, or nil if the run is not on it. It makes no request.
type Connector func(Config) (Forge, error)

// Config is what a Connector is given.
type Config struct {
	Name      string // of the forge that a setting asks for; empty if it is to be detected
	HasApp    bool   // the credentials of a GitHub App were given
	Run       actions.Context
	Event     func() ([]byte, error)   // reads the payload of what started the run
	Getenv    func(name string) string // for the credentials
	Transport http.RoundTripper
	OnSecret  func(secret string) // is told of each minted token before its first use
}

// API is a forge's API, which is GitHub's or is shaped like it.
type API struct {
	Name            string // as people call the forge
	URL, GraphQLURL string // the second is empty if there is none
	// Judge returns the path to forward, if the scopes allow a read of it, and
	// Parameters are those of its query that may go along. Both are nil for GitHub.
	Judge      func(granted scopes.Set, target scopes.Target, unsafePath string) (string, error)
	Parameters []string
}

// TokenSource returns the token for a request; an empty one sends none.
type TokenSource func(context.Context) (string, error)

// Remote is a repository as git reaches it.
type Remote struct{ URL, Token string }

// Diff is a pull request's change as the forge gives it.
type Diff struct {
	Text []byte // if Cut is set, it begins with a line that says so
	Cut  string // what the forge's limits left out; empty if nothing
}

// Skip is the error for a run that should end well without a review.
type Skip struct {
	Reason string // holds no text of an outsider's
}

func (s *Skip) Error() string { return s.Reason }
