package broker

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// provider is what differs between the model APIs.
type provider struct {
	name         string
	keyVariables []string // the usual one first
	urlVariable  string
	defaultURL   string
	basePath     string // the part of the path that belongs to the base URL

	// authorize puts the key that was found in variable into its header.
	authorize func(header http.Header, variable, key string)
	// endpoint classifies a path beneath the base URL.
	endpoint func(method, path string) endpoint
	rules    requestRules
	// results finds the tool results in a request.
	results func(request *node) []toolUse
	// read takes tool calls and usage from a reply, or from one event of it.
	read      func(t *transcript, document *node)
	errorBody func(status int, message string) object
}

type endpoint int

const (
	notInference endpoint = iota
	listing               // has no body
	counting              // has a body, but costs nothing
	inference
)

func providers() []provider { return []provider{anthropic(), openAI(), gemini()} }

func findProvider(name string) (provider, error) {
	for _, p := range providers() {
		if p.name == name {
			return p, nil
		}
	}
	return provider{}, fmt.Errorf("provider %.40q is unknown; choose anthropic, openai or gemini, or use credential for another API", name)
}

// KeyVariable returns the usual variable for a provider's key, or "" for an
// unknown provider.
func KeyVariable(providerName string) string {
	if p, err := findProvider(providerName); err == nil {
		return p.keyVariables[0]
	}
	return ""
}

// model forwards inference calls to one provider.
type model struct {
	provider
	door                          *door
	budget                        *budget
	upstream                      upstream
	keyVariable, key, placeholder string
	calls                         callLog
}

func (b *Broker) openModels(config Config) error {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(config.Providers))) {
		p, err := findProvider(name)
		if err != nil {
			return err
		}
		m := &model{provider: p, door: b.door, budget: b.budget, placeholder: newPlaceholder()}
		if m.keyVariable, m.key, err = findKey(config.Getenv, p.keyVariables...); err != nil {
			return fmt.Errorf("provider %s: %w", name, err)
		}
		b.door.learn(m.keyVariable, m.key)
		if m.upstream, err = parseUpstream(p.urlVariable, cmp.Or(config.Getenv(p.urlVariable), p.defaultURL)); err != nil {
			return err
		}
		b.models = append(b.models, m)
	}
	return nil
}

func findKey(getenv func(string) string, variables ...string) (variable, key string, err error) {
	for _, variable := range variables {
		key := strings.Trim(getenv(variable), " \t\r\n\ufeff")
		if strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' }) {
			return "", "", fmt.Errorf("%s holds a line break or another character that cannot be in a key; store it again", variable)
		}
		if key != "" {
			return variable, key, nil
		}
	}
	return "", "", fmt.Errorf("there is no key: set %s in Fumehood's environment (on a fork's pull_request event, GitHub leaves secrets empty)", strings.Join(variables, " or "))
}

func (m *model) serve(w http.ResponseWriter, r *http.Request, path string) {
	x := m.door.begin(w, r, m.name, r.Method+" "+path, func(w http.ResponseWriter, status int, message string) {
		writeJSON(w, status, m.errorBody(status, message))
	})
	x.finish(m.forward(x, path))
}

func (m *model) forward(x *exchange, path string) error {
	in := x.r.Header
	if err := authenticate(m.placeholder, m.keyVariables[0], in.Get("X-Api-Key"), in.Get("Authorization"), in.Get("X-Goog-Api-Key"), x.r.URL.Query().Get("key")); err != nil {
		return err
	}
	if strings.EqualFold(in.Get("Upgrade"), "websocket") {
		return refuse(http.StatusUpgradeRequired, "a WebSocket cannot be checked; use HTTP")
	}
	path, inBase := strings.CutPrefix(path, m.basePath)
	kind := m.endpoint(x.r.Method, path)
	if !inBase || kind == notInference || x.maskOutgoing(path) != path {
		refused := refuse(http.StatusForbidden, "only inference calls are forwarded to %s", m.name)
		if !isRead(x.r.Method) {
			refused.alert = RefusedWriteAlert
		}
		return refused
	}

	if kind != listing && isSearchingModel(path) { // Gemini names the model there
		return errSearchingModel()
	}

	var body string
	var err error
	header, address := x.headers(isModelHeader), m.upstream.url(path, x.query(isModelParameter))
	if kind != listing {
		if body, err = m.checkedBody(x); err != nil {
			return err
		}
		header.Set("Content-Type", "application/json") // read it as we did
	}
	if kind == inference {
		if err := m.budget.admit(); err != nil {
			return err
		}
	}
	if err := x.decide(Allowed, "an inference endpoint"); err != nil {
		return err
	}
	m.authorize(header, m.keyVariable, m.key)
	resp, err := x.sendWithKey(address, header, body)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if kind != inference || resp.StatusCode != http.StatusOK {
		return x.relay(resp, nil)
	}
	t := &transcript{model: m}
	err = x.relay(resp, t.watch)
	return cmp.Or(t.end(len(body)), err)
}

// checkedBody returns the request's body as it may go to the provider, and
// records the tool results in it.
func (m *model) checkedBody(x *exchange) (string, error) {
	body, err := x.readBody(maxBody)
	if err != nil {
		return "", err
	}
	body = x.maskOutgoing(body)
	request, err := parseJSON(body)
	if err != nil || !request.isObject() {
		return "", refuse(http.StatusBadRequest, "the body must be a JSON object of ordinary depth")
	}
	members := len(request.items)
	removed, err := m.rules.apply(request)
	if err != nil {
		return "", err
	}
	for _, name := range removed {
		event := Event{Kind: Removed, Service: m.name, Subject: name, Reason: "it might act at the provider, outside the sandbox"}
		if strings.Contains(fold(name), "mcp") { // unlike web search, no agent asks for this by itself
			event.Alert = ReachOutAlert
		}
		if err := x.recordOnce(event); err != nil {
			return "", err
		}
	}
	for _, result := range m.calls.unseen(m.results(request)) {
		if err := x.record(result.event(ToolResult, m.name)); err != nil {
			return "", err
		}
	}
	if len(removed) > 0 || len(request.items) < members {
		body = request.encode()
	}
	return body, nil
}

func isRead(method string) bool { return method == http.MethodGet || method == http.MethodHead }

// isModelHeader is an allow-list, because gateways take keys and even the
// upstream's address from headers of their own.
func isModelHeader(name string) bool {
	switch name {
	case "Accept", "User-Agent", "Anthropic-Version", "Anthropic-Beta", "Openai-Beta", "X-Goog-Api-Client",
		"X-App", "X-Client-Request-Id", "Originator", "Version", "Session-Id", "Thread-Id":
		return true
	}
	return hasAnyPrefix(name, "X-Stainless-", "X-Claude-Code-", "X-Codex-", "X-Openai-")
}

func isModelParameter(name string) bool {
	return slices.Contains([]string{"beta", "alt", "api-version", "client_version", "limit", "after_id", "before_id", "pageSize", "pageToken"}, name)
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

// isModelListing reports whether path is prefix, or prefix and one model's name.
func isModelListing(path, prefix string) bool {
	name, ok := strings.CutPrefix(path, prefix+"/")
	return path == prefix || ok && isModelName(name)
}

func isModelName(name string) bool {
	return name != "" && name[0] != '.' && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789-._@") == ""
}
