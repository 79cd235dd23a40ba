// Package tools gives an agent typed tools in place of a shell, over MCP.
//
// Parameters are validated, a call that names a file which changed behind the
// agent's back is refused, and each declared tool runs in a sandbox of its own.
// Calls run one at a time and leave no process behind, so nothing can change a
// file between its check and its use, provided that every other sandbox sees
// the workspace read-only.
package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/fumehood/fumehood/internal/inspect"
	"github.com/fumehood/fumehood/internal/review"
	"github.com/fumehood/fumehood/runner"
)

// maxRequest bounds one request of the agent.
const maxRequest = 8 << 20

// Config describes a [Server].
type Config struct {
	Tools []Tool

	// Sandbox is the model of each call's sandbox, which never gets a listener
	// or an outbox. Env is its environment.
	Sandbox runner.Config
	Env     []string

	WorkspacePath string // where the agent sees the workspace
	Overlay       bool   // the workspace is writable, so write_file is on offer

	// Diff is the change under review, and Description what its author says of
	// it. Without a Diff it is the uncommitted work, or else the last commit.
	Diff        []byte
	Description string

	// CacheDir keeps Wasm modules and their compiled code. No sandbox may be
	// able to write to it.
	CacheDir string

	// TryProof, unless it is nil, lets findings have proofs, and runs one.
	TryProof func(context.Context, review.Proof) (review.Trial, error)

	// Ask decides on a call of a tool that needs approval. A nil Ask denies.
	Ask func(context.Context, Call) bool
	// OnCall records a finished call. If it fails, the agent gets no result.
	OnCall func(Call) error
}

// Call is the record of one call. Its text is untrusted and not yet redacted.
type Call struct {
	Tool   string
	Params json.RawMessage // exactly as the agent sent them
	Args   []string        // the command that they made, for a declared tool

	Output   string // what the agent was told
	Outcome  Outcome
	Duration time.Duration
	Alert    *Alert
}

// Outcome says how a call ended.
type Outcome string

// The outcomes.
const (
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"  // its program ran, and failed or hit a limit
	Refused   Outcome = "refused" // nothing ran
)

// Alert reports a refusal that points to an attack.
type Alert struct {
	Kind AlertKind
	Path string
}

// AlertKind is the cause of an [Alert].
type AlertKind string

// The kinds of alert.
const (
	StaleRead AlertKind = "stale-read" // the file changed after the agent saw it
	LinkOut   AlertKind = "link-out"   // the path leads out of the workspace by a link
)

// Server serves the tools over MCP's streamable HTTP, at any path.
type Server struct {
	http.Handler

	config Config
	ctx    context.Context
	cancel context.CancelFunc
	offers map[string]action

	turn   sync.Mutex // held for the whole of a call; guards what follows
	files  *files
	child  *inspect.Child
	change change
	review *review.Answer
	used   bool
	spare  *runner.Spare
}

// action carries out a call, and may add to its record.
type action func(context.Context, *Call) (output string, err error)

// New compiles the Wasm tools and returns a server that works until ctx ends
// or it is closed.
func New(ctx context.Context, config Config) (*Server, error) {
	config.Sandbox.Listen, config.Sandbox.OutboxSize = false, 0
	s := &Server{config: config, offers: map[string]action{}}
	s.files = &files{root: config.Sandbox.Workspace.Root(), path: config.WorkspacePath, writable: config.Overlay, shown: map[string]stamp{}}
	server := mcp.NewServer(&mcp.Implementation{Name: "fumehood", Version: formatVersion}, nil)
	offer := func(name, description string, ps params, do action) {
		s.offers[name] = do
		server.AddTool(&mcp.Tool{Name: name, Description: description, InputSchema: ps.schema()}, s.handle)
	}
	for _, b := range builtins(config.TryProof != nil) {
		if b.name != writeFileTool || config.Overlay {
			offer(b.name, b.description, b.params, s.builtinAction(b))
		}
	}
	for _, t := range config.Tools {
		p, err := s.prepare(ctx, t)
		if s.offers[t.name] != nil {
			err = errors.New("with prove, a built-in tool has this name; choose another")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: the tool %s: %w", t.where, t.name, err)
		}
		offer(t.name, t.description, t.params, p.call)
	}
	s.child = inspect.NewChild(config.Sandbox)
	s.ctx, s.cancel = context.WithCancel(ctx)
	var err error
	if s.change, err = s.loadChange(ctx); err != nil {
		s.Close()
		return nil, err
	}
	server.AddReceivingMiddleware(s.catchUnknownTools)
	// Replies are event streams, whose keep-alives carry a client through a long call.
	s.Handler = mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: true, MaxRequestBodyBytes: maxRequest, PropagateRequestCancellation: true})
	return s, nil
}

// Close ends the call in progress, and returns once its sandbox is dead.
func (s *Server) Close() {
	s.cancel()
	s.turn.Lock()
	defer s.turn.Unlock()
	s.child.Close()
	if s.spare != nil {
		s.spare.Close()
	}
	s.files = nil // the workspace is the caller's to close now
}

// Review returns the last review that the agent handed in, or nil. Its shape is
// checked; its text is as untrusted as any.
func (s *Server) Review() *review.Answer {
	s.turn.Lock()
	defer s.turn.Unlock()
	return s.review
}

// Used reports whether any call was carried out. If none was, the agent has not seen the code.
func (s *Server) Used() bool {
	s.turn.Lock()
	defer s.turn.Unlock()
	return s.used
}

func (s *Server) builtinAction(b builtin) action {
	return func(ctx context.Context, c *Call) (string, error) {
		vs, err := b.params.check(c.Params, s.config.WorkspacePath)
		if err != nil {
			return "", err
		}
		return b.do(s, ctx, vs)
	}
}

// catchUnknownTools puts every call on the record, also one that the SDK would turn away.
func (s *Server) catchUnknownTools(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		call, ok := request.(*mcp.CallToolRequest)
		if ok && call.Params != nil && s.offers[call.Params.Name] == nil {
			if _, err := s.handle(ctx, call); err != nil {
				return nil, err
			}
		}
		return next(ctx, method, request)
	}
}

var errRunOver = errors.New("the run is over")

func (s *Server) handle(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	s.turn.Lock()
	defer s.turn.Unlock()
	if s.ctx.Err() != nil {
		return nil, errRunOver
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()

	c := s.carryOut(ctx, request.Params.Name, request.Params.Arguments)
	if err := s.config.OnCall(c); err != nil {
		s.cancel() // nothing runs off the record
		return nil, errRunOver
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: c.Output}}, IsError: c.Outcome != Succeeded}, nil
}

func (s *Server) carryOut(ctx context.Context, tool string, params json.RawMessage) Call {
	c, start := Call{Tool: tool, Params: params, Outcome: Succeeded}, time.Now()
	err := errors.New("there is no such tool")
	if do := s.offers[tool]; do != nil {
		c.Output, err = do(ctx, &c)
	}
	c.Duration = time.Since(start)
	if err == nil {
		s.used = true
		return c
	}
	c.Output, c.Outcome = "Refused: "+err.Error(), Refused
	if alert, ok := errors.AsType[alertError](err); ok {
		c.Alert = &Alert{alert.kind, alert.path}
	}
	return c
}
