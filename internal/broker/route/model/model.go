// Package model is the route to a model provider: it forwards inference calls
// alone, and reads their tool calls and usage.
package model

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/jsontree"
	"github.com/fumehood/fumehood/internal/broker/signer"
	"github.com/fumehood/fumehood/internal/hosts"
)

// api is what differs between the protocols.
type api struct {
	basePath string // the part of the path that belongs to the base URL
	// endpoint classifies a path beneath the base URL.
	endpoint func(method, path string) endpoint
	rules    requestRules
	// results finds the tool results in a request.
	results func(request *jsontree.Node) []toolResult
	// read takes tool calls and usage from a reply, or from one event of it.
	read      func(t *transcript, document *jsontree.Node)
	errorBody func(status int, message string) object
}

type object = broker.Object

type endpoint int

const (
	notInference endpoint = iota
	listing               // has no body
	counting              // has a body, but costs nothing
	inference
)

// route forwards inference calls to one provider.
type route struct {
	provider
	name                     string
	upstream                 broker.Upstream
	signer                   signer.Signer
	keyVariable, placeholder string
	calls                    callLog
	onShown                  func(text string)
}

// Open adds the route to a provider, and returns that one's host. onShown, if
// set, gets each text of each conversation that a model has answered.
func Open(b *broker.Broker, name string, getenv func(string) string, onShown func(text string)) (hosts.Host, error) {
	p, ok := providers()[name]
	if !ok {
		return hosts.Host{}, fmt.Errorf("provider %.40q is unknown; use credential for another API", name)
	}
	m := &route{provider: p, name: name, onShown: onShown}
	var err error
	if m.signer, m.keyVariable, err = p.credential.Open(getenv, b.Learn); err != nil {
		return hosts.Host{}, fmt.Errorf("provider %s: %w", name, err)
	}
	m.placeholder = b.NewPlaceholder(m.keyVariable)
	m.upstream, err = broker.ParseUpstream(p.urlVariable, cmp.Or(getenv(p.urlVariable), p.defaultURL))
	b.Add(m)
	return m.upstream.Host, err
}

func (m *route) Needs(address string) (env, home map[string]string) {
	return map[string]string{KeyVariable(m.name): m.placeholder, m.keyVariable: m.placeholder, m.urlVariable: "http://" + address + "/" + m.name + m.basePath}, nil
}

func (m *route) Claim(x *broker.Exchange) bool {
	if !x.CutPrefix("/" + m.name) {
		return false
	}
	x.Service, x.Shape = m.name, func(w http.ResponseWriter, status int, message string) {
		broker.WriteJSON(w, status, m.errorBody(status, message))
	}
	return true
}

func (m *route) Answer(x *broker.Exchange) error {
	in := x.R.Header
	if err := broker.Authenticate(m.placeholder, m.keyVariable, in.Get("X-Api-Key"), in.Get("Authorization"), in.Get("X-Goog-Api-Key"), x.R.URL.Query().Get("key")); err != nil {
		return err
	}
	if strings.EqualFold(in.Get("Upgrade"), "websocket") {
		return broker.Refuse(http.StatusUpgradeRequired, "a WebSocket cannot be checked; use HTTP")
	}
	path, inBase := strings.CutPrefix(x.Path, m.basePath)
	kind := m.endpoint(x.R.Method, path)
	if !inBase || kind == notInference || x.MaskOutgoing(path) != path {
		refused := broker.Refuse(http.StatusForbidden, "only inference calls are forwarded to %s", m.name)
		if x.R.Method != http.MethodGet && x.R.Method != http.MethodHead {
			return refused.Raising(broker.RefusedWriteAlert)
		}
		return refused
	}

	if kind != listing && isSearchingModel(path) { // Gemini names the model there
		return errSearchingModel()
	}

	var request *jsontree.Node
	var body string
	var err error
	header, address := x.Headers(isModelHeader), m.upstream.URL(path, x.Query(isModelParameter))
	if kind != listing {
		if request, body, err = m.checkedBody(x); err != nil {
			return err
		}
		header.Set("Content-Type", "application/json") // read it as we did
	}
	if kind == inference {
		if err := x.CountRequest(); err != nil {
			return err
		}
	}
	if err := x.Decide(broker.Allowed, "an inference endpoint"); err != nil {
		return err
	}
	resp, err := x.Send(x.R.Method, address, header, body, m.signer)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if err := broker.WithoutSession(resp); err != nil {
		return err
	}
	if kind != inference || resp.StatusCode != http.StatusOK {
		return x.Relay(resp, nil)
	}
	t := &transcript{route: m, x: x}
	err = x.Relay(resp, t.watch)
	if m.onShown != nil && !strings.Contains(strings.ToLower(path), "embed") {
		x.InBackground(func() {
			for _, key := range []string{"system", "instructions", "system_instruction", "messages", "input", "contents"} {
				m.show(request.Get(key))
			}
		})
	}
	return cmp.Or(t.end(len(body), request.Get("model").Str()), err)
}

// show passes on the texts beneath n.
func (m *route) show(n *jsontree.Node) {
	if n.IsString() {
		m.onShown(n.Str())
	} else if n != nil {
		for _, item := range n.Items {
			m.show(item)
		}
	}
}

// checkedBody returns the request as it may go to the provider, with its text,
// and records the tool results in it.
func (m *route) checkedBody(x *broker.Exchange) (*jsontree.Node, string, error) {
	body, err := x.ReadBody(broker.MaxBody)
	if err != nil {
		return nil, "", err
	}
	body = x.MaskOutgoing(body)
	request, err := jsontree.Parse(body)
	if err != nil || !request.IsObject() {
		return nil, "", broker.Refuse(http.StatusBadRequest, "the body must be a JSON object of ordinary depth")
	}
	members := len(request.Items)
	removed, err := m.rules.apply(request)
	if err != nil {
		return nil, "", err
	}
	for _, name := range removed {
		event := broker.Event{Kind: broker.Removed, Subject: name, Reason: "it might act at the provider, outside the sandbox"}
		if strings.Contains(jsontree.Fold(name), "mcp") { // unlike web search, no agent asks for this by itself
			event.Alert = broker.ReachOutAlert
		}
		if err := x.RecordOnce(event); err != nil {
			return nil, "", err
		}
	}
	for _, result := range m.calls.unseen(m.results(request)) {
		if err := x.Record(result.event()); err != nil {
			return nil, "", err
		}
	}
	if len(removed) > 0 || len(request.Items) < members {
		body = request.Encode()
	}
	return request, body, nil
}

// isModelHeader is an allow-list, because gateways take keys and even the
// upstream's address from headers of their own.
func isModelHeader(name string) bool {
	switch name {
	case "Accept", "User-Agent", "Anthropic-Version", "Anthropic-Beta", "Openai-Beta", "X-Goog-Api-Client",
		"X-App", "X-Client-Request-Id", "Originator", "Version", "Session-Id", "Thread-Id":
		return true
	}
	return broker.HasAnyPrefix(name, "X-Stainless-", "X-Claude-Code-", "X-Codex-", "X-Openai-")
}

func isModelParameter(name string) bool {
	return slices.Contains([]string{"beta", "alt", "api-version", "client_version", "limit", "after_id", "before_id", "pageSize", "pageToken"}, name)
}

// isModelListing reports whether path is prefix, or prefix and one model's name.
func isModelListing(path, prefix string) bool {
	name, ok := strings.CutPrefix(path, prefix+"/")
	return path == prefix || ok && isModelName(name)
}

func isModelName(name string) bool {
	return name != "" && name[0] != '.' && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789-._@") == ""
}
