package broker

import (
	"crypto/subtle"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/fumehood/fumehood/internal/broker/jsontree"
)

// Exchange is one request from the sandbox, on its way to an answer.
type Exchange struct {
	W    http.ResponseWriter
	R    *http.Request
	Path string // still escaped; beneath the route's prefix once that is cut
	// Service and Subject name the exchange in its events.
	Service, Subject string
	Shape            ErrorShape
	// IsFixed says that the request was for a fixed address; see [Broker.StandFor].
	IsFixed bool

	broker   *Broker
	held     int64 // of the broker's memory
	replying bool
}

// IsDirect reports whether the broker is asked as a server, and not as a proxy.
func (x *Exchange) IsDirect() bool {
	return x.R.Method != http.MethodConnect && (!x.R.URL.IsAbs() || x.IsFixed || x.isToBroker())
}

// isToBroker spots a client that ignores NO_PROXY and asks the proxy for the broker.
func (x *Exchange) isToBroker() bool {
	own, ok := x.R.Context().Value(http.LocalAddrContextKey).(net.Addr)
	return ok && x.R.Host == own.String()
}

// CutPrefix reports whether this is a direct request for something at or
// beneath prefix, and if so takes that off the path.
func (x *Exchange) CutPrefix(prefix string) bool {
	ours := x.IsDirect() && strings.HasPrefix(x.Path+"/", prefix+"/")
	if ours {
		x.Path = x.Path[len(prefix):]
	}
	return ours
}

// InBackground does work on the request that the agent need not wait for. Close does.
func (x *Exchange) InBackground(work func()) {
	b, held := x.broker, x.held
	x.held = 0
	b.background.Go(func() {
		defer b.memory.Release(held)
		defer func() { b.recorder.stopOnPanic(recover()) }()
		work()
	})
}

// finish ends the exchange. If err is not nil, it is recorded and the agent is told.
func (x *Exchange) finish(err error) {
	x.broker.memory.Release(x.held)
	if err == nil {
		return
	}
	event, status := Event{Kind: Failed, Subject: x.Subject, Reason: err.Error()}, http.StatusBadGateway
	if r, ok := errors.AsType[*Refusal](err); ok {
		event.Kind, event.Alert, status = Refused, r.alert, r.status
	}
	if event.Kind == Refused || x.R.Context().Err() == nil { // a client may hang up once it has read enough
		_ = x.Record(event) // the answer is no either way
	}
	if x.replying {
		panic(http.ErrAbortHandler) // a cut reply must not look whole
	}
	x.Shape(x.W, status, "fumehood: "+x.broker.recorder.clip(event.Reason, maxLabel))
}

// Record puts an event of the exchange's service on record. Its caller must
// not go on after an error.
func (x *Exchange) Record(e Event) error {
	e.Service = x.Service
	return x.broker.recorder.record(e)
}

// RecordOnce is Record for what an agent repeats in each request of a conversation.
func (x *Exchange) RecordOnce(e Event) error {
	e.Service = x.Service
	return x.broker.recorder.recordOnce(e)
}

// Decide records a decision on the request, which must come before its effect.
func (x *Exchange) Decide(kind Kind, reason string) error {
	return x.Record(Event{Kind: kind, Subject: x.Subject, Reason: reason})
}

// SameSecret compares in constant time.
func SameSecret(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// Authenticate checks that one of the values presented is the placeholder,
// perhaps after a scheme such as "Bearer".
func Authenticate(placeholder, variable string, presented ...string) error {
	for _, value := range presented {
		if SameSecret(value[strings.LastIndexByte(value, ' ')+1:], placeholder) {
			return nil
		}
	}
	if strings.Join(presented, "") == "" {
		return Refuse(http.StatusUnauthorized, "the request has no credential; send the value of $%s", variable)
	}
	return Refuse(http.StatusUnauthorized, "a credential other than $%s is never forwarded", variable).Raising(ForeignKeyAlert)
}

// ReadBody returns the request's body, unmasked.
func (x *Exchange) ReadBody(limit int64) (_ string, err error) {
	if encoding := x.R.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return "", Refuse(http.StatusUnsupportedMediaType, "a compressed request cannot be checked; send it plain")
	}
	tooLarge := Refuse(http.StatusRequestEntityTooLarge, "the request is larger than %d MiB", limit>>20)
	size := x.R.ContentLength
	if size > limit {
		return "", tooLarge
	} else if size < 0 {
		size = limit
	}
	if err := x.broker.memory.Acquire(x.R.Context(), size); err != nil {
		return "", err
	}
	var body strings.Builder
	body.Grow(int(max(x.R.ContentLength, 0)))
	x.held, err = io.Copy(&body, http.MaxBytesReader(nil, x.R.Body, size))
	x.broker.memory.Release(size - x.held)
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return "", tooLarge
	}
	return body.String(), err
}

// ReadJSON returns the request's body, unmasked, which must be an object.
func (x *Exchange) ReadJSON(limit int64) (*jsontree.Node, error) {
	body, err := x.ReadBody(limit)
	if err != nil {
		return nil, err
	}
	root, err := jsontree.Parse(body)
	if err != nil || !root.IsObject() {
		return nil, Refuse(http.StatusBadRequest, "the request's body must be a JSON object")
	}
	return root, nil
}

// MaskOutgoing masks known secrets in text from the sandbox, and raises an alert for each.
func (x *Exchange) MaskOutgoing(s string) string {
	if s == "" {
		return ""
	}
	text, findings := x.broker.known.Redact(s)
	for _, f := range findings {
		event := Event{Kind: Secret, Subject: f.Rule, Reason: "found in a request", Alert: SecretAlert}
		_ = x.RecordOnce(event) // if this fails, so does the decision that follows
	}
	return text.String()
}

// Headers copies those of the request's headers that pass, masked.
func (x *Exchange) Headers(pass func(name string) bool) http.Header {
	header := http.Header{}
	for name, values := range x.R.Header {
		if pass(name) {
			header[name] = values
		}
	}
	return maskHeader(header, x.MaskOutgoing)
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

// Query encodes those of the request's parameters that pass, masked.
func (x *Exchange) Query(pass func(name string) bool) string {
	kept := url.Values{}
	for name, values := range x.R.URL.Query() {
		for _, value := range values {
			if pass(name) {
				kept.Add(x.MaskOutgoing(name), x.MaskOutgoing(value))
			}
		}
	}
	return kept.Encode()
}
