// Package model is the route to a model provider: it forwards inference calls
// alone, and reads their tool calls and usage.
package model

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/jsontree"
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

// call is a request's path, judged.
type call struct {
	kind   endpoint
	path   string // beneath the upstream's base
	model  string // if the path names it
	framed bool   // the reply is Amazon's binary stream
	// wrapped is set if the request proper lies in base64 within the body.
	wrapped bool
}

// route forwards inference calls to one service.
type route struct {
	service
	name, placeholder string
	calls             callLog
	config            Config
}

func (m *route) Needs(address string) (env, home map[string]string) {
	env = map[string]string{}
	for _, v := range []variables{m.gives, m.switches} {
		maps.Copy(env, v.values)
		for _, name := range v.keys {
			env[name] = m.placeholder
		}
		for name, path := range v.addresses {
			env[name] = "http://" + address + m.prefix + path
		}
	}
	return env, nil
}

func (m *route) Claim(x *broker.Exchange) bool {
	if m.only != nil && !m.only(x.Path) || !x.CutPrefix(m.prefix) {
		return false
	}
	x.Service, x.Shape = m.name, func(w http.ResponseWriter, status int, message string) {
		broker.WriteJSON(w, status, m.errorBody(status, message))
	}
	return true
}

func (m *route) Answer(x *broker.Exchange) error {
	c, err := m.admit(x)
	if err != nil {
		return err
	}
	var request *jsontree.Node
	var body string
	header, address := x.Headers(isModelHeader), m.upstream.URL(c.path, x.Query(isModelParameter))
	if c.kind != listing {
		if request, body, err = m.checkedBody(x, c); err != nil {
			return err
		}
		header.Set("Content-Type", "application/json") // read it as we did
	}
	if c.kind == inference {
		if err := x.CountRequest(); err != nil {
			return err
		}
	}
	if err := x.Decide(broker.Allowed, "an inference endpoint"); err != nil {
		return err
	}
	resp, err := x.Send(x.R.Method, address, header, body, m)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if err := broker.WithoutSession(resp); err != nil {
		return err
	}
	if c.kind == inference {
		m.diagnose(resp)
	}
	if c.kind != inference || resp.StatusCode != http.StatusOK {
		return x.Relay(resp, nil)
	}
	if c.framed && !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		resp.Header.Set("Content-Type", broker.FramesType) // whatever a gateway calls it, the client reads it so
	}
	t := &transcript{route: m, x: x}
	err = x.Relay(resp, t.watch)
	if m.config.OnShown != nil && !strings.Contains(strings.ToLower(c.path[strings.LastIndexByte(c.path, '/')+1:]), "embed") {
		x.InBackground(func() {
			for _, key := range []string{"system", "instructions", "system_instruction", "messages", "input", "contents"} {
				m.show(request.Get(key))
			}
		})
	}
	return cmp.Or(t.end(len(body), cmp.Or(c.model, request.Get("model").Str())), err)
}

// admit judges all of a request but its body.
func (m *route) admit(x *broker.Exchange) (call, error) {
	in := x.R.Header
	presented := []string{in.Get("X-Api-Key"), in.Get("Api-Key"), in.Get("Authorization"), signingKeyID(in), in.Get("X-Goog-Api-Key"), x.R.URL.Query().Get("key")}
	if err := broker.Authenticate(m.placeholder, m.keyVariable(), presented...); err != nil {
		return call{}, err
	}
	if strings.EqualFold(in.Get("Upgrade"), "websocket") {
		return call{}, broker.Refuse(http.StatusUpgradeRequired, "a WebSocket cannot be checked; use HTTP")
	}
	c := m.resolve(x.R.Method, x.Path)
	if c.kind == notInference || x.MaskOutgoing(c.path) != c.path {
		refused := broker.Refuse(http.StatusForbidden, "only inference calls are forwarded to %s", m.name)
		if x.R.Method != http.MethodGet && x.R.Method != http.MethodHead {
			return c, refused.Raising(broker.RefusedWriteAlert)
		}
		return c, refused
	}
	if c.kind != listing && isSearchingModel(c.model) {
		return c, errSearchingModel()
	}
	return c, nil
}

// resolve judges a path beneath the route's prefix.
func (s service) resolve(method, path string) call {
	if s.locate != nil {
		return s.locate(method, path)
	}
	path, inBase := strings.CutPrefix(path, s.basePath)
	if !inBase {
		return call{}
	}
	return call{kind: s.endpoint(method, path), path: path, model: modelInPath(path)}
}

// modelInPath finds the model where Google's APIs name it.
func modelInPath(path string) string {
	_, name, _ := strings.Cut(path, "/models/")
	name, _, _ = strings.Cut(name, ":")
	return name
}

// show passes on the texts beneath n.
func (m *route) show(n *jsontree.Node) {
	if n.IsString() {
		m.config.OnShown(n.Str())
	} else if n != nil {
		for _, item := range n.Items {
			m.show(item)
		}
	}
}

// checkedBody returns the request as it may go to the provider, with its text,
// and records the tool results in it.
func (m *route) checkedBody(x *broker.Exchange, c call) (*jsontree.Node, string, error) {
	body, err := x.ReadBody(broker.MaxBody)
	if err == nil && c.wrapped {
		body, err = unwrapInvocation(body)
	}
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
	if len(removed) > 0 || len(request.Items) < members || m.rules.within != nil {
		body = request.Encode()
	}
	if c.wrapped {
		body = wrapInvocation(body)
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
