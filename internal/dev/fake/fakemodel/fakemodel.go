// Package fakemodel stands in for the model providers in tests: loopback
// servers that speak Anthropic's Messages, OpenAI's Responses and Gemini's
// generateContent protocols, and answer from a script.
//
// A server keeps no place in its script. It answers a conversation that holds
// n replies of the model with turn n, or with the last turn past the end, so
// retries and concurrent runs get the right answer.
package fakemodel

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Provider names a protocol, as the provider setting does.
type Provider string

// The providers.
const (
	Anthropic Provider = "anthropic"
	OpenAI    Provider = "openai"
	Gemini    Provider = "gemini"
)

// The usage that every reply reports.
const (
	InputTokens  = 100
	CachedTokens = 40 // of the input
	OutputTokens = 20
)

// Request is one request as the server received it.
type Request struct {
	Method, Target string // Target is the path and the query
	Header         http.Header
	Body           string
	Tools          []string // the names of the tools on offer
	Results        []string // the text of the conversation's tool results, in order
}

// Server is a scripted provider.
type Server struct {
	URL string // without a path

	dialect dialect
	key     string
	script  []Turn
	done    <-chan struct{}

	mu       sync.Mutex
	requests []Request
}

// dialect is what differs between the providers.
type dialect interface {
	env(url, key string) []string
	key(r *http.Request) string
	// aside answers a request that is no inference, or returns nil.
	aside(r *http.Request) object
	parse(r *http.Request, body []byte) (conversation, error)
	// adapt turns a scripted call into a call of a tool that is on offer.
	adapt(c conversation, turn Turn) (call, error)
	whole(c conversation, r reply) object
	events(c conversation, r reply) []object
	failure(status int, message string) object
}

type object = map[string]any

type conversation struct {
	model   string
	stream  bool
	replies int
	tools   []string
	results []string
}

type call struct {
	id, name string
	args     object
}

// reply holds either text or a call.
type reply struct {
	text string
	call *call
}

var errNoRoute = errors.New("no such endpoint")

// New starts a server that accepts only key. It stops when the test ends.
func New(t testing.TB, provider Provider, key string, script ...Turn) *Server {
	t.Helper()
	d := map[Provider]dialect{Anthropic: anthropic{}, OpenAI: openAI{}, Gemini: gemini{}}[provider]
	if d == nil || len(script) == 0 {
		t.Fatalf("fakemodel.New needs a known provider and a script; got %q and %d turns", provider, len(script))
	}
	s := &Server{dialect: d, key: key, script: script, done: t.Context().Done()}
	server := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Env returns the provider's usual variables for this server and its key.
func (s *Server) Env() []string { return s.dialect.env(s.URL, s.key) }

// Requests returns every request so far, the refused ones too.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Results returns the tool results of the longest conversation.
func (s *Server) Results() []string {
	var longest []string
	for _, r := range s.Requests() {
		if len(r.Results) >= len(longest) {
			longest = r.Results
		}
	}
	return longest
}

// Bodies returns the bodies of all requests as one text.
func (s *Server) Bodies() string {
	var all strings.Builder
	for _, r := range s.Requests() {
		all.WriteString(r.Body + "\n")
	}
	return all.String()
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	c, err := s.dialect.parse(r, body)
	s.mu.Lock()
	s.requests = append(s.requests, Request{r.Method, r.URL.RequestURI(), r.Header.Clone(), string(body), c.tools, c.results})
	s.mu.Unlock()

	switch aside := s.dialect.aside(r); {
	case s.dialect.key(r) != s.key:
		s.fail(w, http.StatusUnauthorized, "the API key is not valid")
	case aside != nil:
		writeJSON(w, http.StatusOK, aside)
	case errors.Is(err, errNoRoute):
		s.fail(w, http.StatusNotFound, err.Error())
	case err != nil:
		s.fail(w, http.StatusBadRequest, err.Error())
	default:
		s.play(w, r, c)
	}
}

func (s *Server) play(w http.ResponseWriter, r *http.Request, c conversation) {
	turn := s.script[min(c.replies, len(s.script)-1)]
	if turn.Decide != nil {
		turn = turn.Decide(c.results)
	}
	if turn.Status != 0 {
		s.fail(w, turn.Status, turn.Text)
		return
	}
	answer := reply{text: turn.Text}
	if turn.Shell != "" || turn.Tool != "" {
		made, err := s.dialect.adapt(c, turn)
		if err != nil {
			s.fail(w, http.StatusBadRequest, err.Error())
			return
		}
		made.id = fmt.Sprintf("call_%d", c.replies)
		answer = reply{call: &made}
	}
	if c.stream {
		w.Header().Set("Content-Type", "text/event-stream")
		s.send(w, r, turn, serverSent(s.dialect.events(c, answer)))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	s.send(w, r, turn, halves(encode(s.dialect.whole(c, answer))))
}

// send writes the pieces of a reply one by one, with the turn's faults after the first.
func (s *Server) send(w http.ResponseWriter, r *http.Request, turn Turn, pieces []string) {
	for i, piece := range pieces {
		if i == 1 && turn.Garbage {
			piece = "data: {\"\xff\x00<html>\n\n"
		}
		_, _ = io.WriteString(w, piece)
		w.(http.Flusher).Flush()
		if i == 0 && turn.Hold != nil {
			select {
			case <-turn.Hold:
			case <-r.Context().Done():
			case <-s.done:
			}
		}
		if turn.CutOff {
			panic(http.ErrAbortHandler)
		}
		if i == 1 && turn.Garbage {
			return
		}
	}
}

func (s *Server) fail(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, s.dialect.failure(status, message))
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, encode(body))
}

func serverSent(events []object) []string {
	pieces := make([]string, len(events))
	for i, event := range events {
		if name, ok := event["type"].(string); ok {
			pieces[i] = "event: " + name + "\n"
		}
		pieces[i] += "data: " + encode(event) + "\n\n"
	}
	return pieces
}

// halves cuts text in two between characters, as a stream of deltas does.
func halves(text string) []string {
	runes := []rune(text)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err) // a mistake in the test's script
	}
	return string(data)
}

// blocks is content that the protocols allow as a string or as a list.
type blocks []block

type block struct {
	Type, Text string
	ID         string
	ToolUseID  string `json:"tool_use_id"`
	Content    blocks
}

func (b *blocks) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*b = blocks{{Type: "text", Text: text}}
		return nil
	}
	return json.Unmarshal(data, (*[]block)(b))
}

func (b blocks) text() string {
	var all strings.Builder
	for _, part := range b {
		all.WriteString(part.Text)
	}
	return all.String()
}
