package broker

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// refusal is a decision against a request, as opposed to a fault.
type refusal struct {
	status int
	reason string
	alert  Alert
}

func (r *refusal) Error() string { return r.reason }

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status: status, reason: fmt.Sprintf(format, args...)}
}

func (r *refusal) raising(alert Alert) *refusal {
	r.alert = alert
	return r
}

// errorShape writes an error the way that the service's clients expect.
type errorShape func(w http.ResponseWriter, status int, message string)

func plainError(w http.ResponseWriter, status int, message string) { http.Error(w, message, status) }

// object is JSON that the broker makes up.
type object = map[string]any

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}

// exchange is one request from the sandbox, on its way to an answer.
type exchange struct {
	*door
	w                http.ResponseWriter
	r                *http.Request
	service, subject string
	shape            errorShape

	held     int64 // of the door's memory
	replying bool
}

func (d *door) begin(w http.ResponseWriter, r *http.Request, service, subject string, shape errorShape) *exchange {
	return &exchange{door: d, w: w, r: r, service: service, subject: subject, shape: shape}
}

// finish ends the exchange. If err is not nil, it is recorded and the agent is told.
func (x *exchange) finish(err error) {
	x.memory.Release(x.held)
	if err == nil {
		return
	}
	event, status := Event{Kind: Failed, Service: x.service, Subject: x.subject, Reason: err.Error()}, http.StatusBadGateway
	if r, ok := errors.AsType[*refusal](err); ok {
		event.Kind, event.Alert, status = Refused, r.alert, r.status
	}
	if event.Kind == Refused || x.r.Context().Err() == nil { // a client may hang up once it has read enough
		_ = x.record(event) // the answer is no either way
	}
	if x.replying {
		panic(http.ErrAbortHandler) // a cut reply must not look whole
	}
	x.shape(x.w, status, "fumehood: "+x.clip(event.Reason, maxLabel))
}

func (x *exchange) decide(kind Kind, reason string) error {
	return x.record(Event{Kind: kind, Service: x.service, Subject: x.subject, Reason: reason})
}

// authenticate checks that one of the values presented is the placeholder,
// perhaps after a scheme such as "Bearer".
func authenticate(placeholder, variable string, presented ...string) error {
	for _, value := range presented {
		if equalSecret(value[strings.LastIndexByte(value, ' ')+1:], placeholder) {
			return nil
		}
	}
	if strings.Join(presented, "") == "" {
		return refuse(http.StatusUnauthorized, "the request has no credential; send the value of $%s", variable)
	}
	return refuse(http.StatusUnauthorized, "a credential other than $%s is never forwarded", variable).raising(ForeignKeyAlert)
}

// readBody returns the request's body, unmasked.
func (x *exchange) readBody(limit int64) (string, error) {
	if encoding := x.r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return "", refuse(http.StatusUnsupportedMediaType, "a compressed request cannot be checked; send it plain")
	}
	tooLarge := refuse(http.StatusRequestEntityTooLarge, "the request is larger than %d MiB", limit>>20)
	size := x.r.ContentLength
	if size > limit {
		return "", tooLarge
	} else if size < 0 {
		size = limit
	}
	if err := x.memory.Acquire(x.r.Context(), size); err != nil {
		return "", err
	}
	var body strings.Builder
	body.Grow(int(max(x.r.ContentLength, 0)))
	n, err := copyPooled(&body, io.LimitReader(x.r.Body, limit+1))
	x.held = min(n, size)
	x.memory.Release(size - x.held)
	if n > limit {
		return "", tooLarge
	}
	return body.String(), err
}

// maskOutgoing masks known secrets in text from the sandbox, and raises an alert for each.
func (x *exchange) maskOutgoing(s string) string {
	if s == "" {
		return ""
	}
	text, findings := x.known.Redact(s)
	for _, f := range findings {
		event := Event{Kind: Secret, Service: x.service, Subject: f.Rule, Reason: "found in a request", Alert: SecretAlert}
		_ = x.recordOnce(event) // if this fails, so does the decision that follows
	}
	return text.String()
}

// headers copies those of the request's headers that pass, masked.
func (x *exchange) headers(pass func(name string) bool) http.Header {
	header := http.Header{}
	for name, values := range x.r.Header {
		if pass(name) {
			header[name] = values
		}
	}
	return maskHeader(header, x.maskOutgoing)
}

// maskHeader scans all values at once, since a secret among them is rare.
func maskHeader(header http.Header, mask func(string) string) http.Header {
	var all strings.Builder
	for name, values := range header {
		for _, value := range values {
			all.WriteString(name + ": " + value + "\n")
		}
	}
	if mask(all.String()) == all.String() {
		return header
	}
	masked := http.Header{}
	for name, values := range header {
		for _, value := range values {
			if mask(name) == name {
				masked.Add(name, mask(value))
			}
		}
	}
	return masked
}

// query encodes those of the request's parameters that pass, masked.
func (x *exchange) query(pass func(name string) bool) string {
	kept := url.Values{}
	for name, values := range x.r.URL.Query() {
		for _, value := range values {
			if pass(name) {
				kept.Add(x.maskOutgoing(name), x.maskOutgoing(value))
			}
		}
	}
	return kept.Encode()
}

// send makes one upstream request. It follows no redirect.
func (x *exchange) send(method, address string, header http.Header, body string) (*http.Response, error) {
	req, err := http.NewRequestWithContext(x.r.Context(), method, address, strings.NewReader(body))
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the request's address is malformed")
	}
	req.Header = header
	return x.transport.RoundTrip(req)
}

// sendWithKey is send for a request whose header holds a real credential.
func (x *exchange) sendWithKey(address string, header http.Header, body string) (*http.Response, error) {
	resp, err := x.send(x.r.Method, address, header, body)
	if err != nil {
		return nil, err
	}
	if err := withoutSession(resp); err != nil {
		resp.Body.Close()
		return nil, err
	}
	return resp, nil
}

// upstream is the base URL of a service.
type upstream struct {
	base  string // without a final slash
	query string
	host  Host
}

// parseUpstream never quotes the URL, which may hold a secret.
func parseUpstream(what, rawURL string) (upstream, error) {
	u, err := url.Parse(strings.TrimSpace(rawURL))
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.User != nil {
		return upstream{}, fmt.Errorf("%s must be a URL that begins with https:// or http://, and has no user name or password", what)
	}
	host, err := hostOf(u)
	if err != nil {
		return upstream{}, fmt.Errorf("%s has no valid host", what)
	}
	return upstream{u.Scheme + "://" + u.Host + strings.TrimRight(u.EscapedPath(), "/"), u.RawQuery, host}, nil
}

func (u upstream) url(path, query string) string {
	if query = strings.Trim(u.query+"&"+query, "&"); query != "" {
		return u.base + path + "?" + query
	}
	return u.base + path
}

// readAll reads a reply that has to be parsed.
func readAll(body io.Reader) (string, error) {
	var all bytes.Buffer
	if n, err := all.ReadFrom(io.LimitReader(body, maxBody+1)); err != nil {
		return "", fmt.Errorf("reading the reply: %w", err)
	} else if n > maxBody {
		return "", fmt.Errorf("the reply is larger than %d MiB", maxBody>>20)
	}
	return all.String(), nil
}
