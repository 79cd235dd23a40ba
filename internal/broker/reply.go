package broker

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/fumehood/fumehood/redact"
)

// IsHopHeader reports whether a header concerns one connection or one encoding
// of the body, and so must not be passed on.
func IsHopHeader(name string) bool {
	switch name {
	case "Connection", "Keep-Alive", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "Expect",
		"Content-Length", "Accept-Encoding", "Alt-Svc":
		return true
	}
	return strings.HasPrefix(name, "Proxy-")
}

// WithoutSession removes the headers by which a reply to a request with a real
// credential could hand the agent another.
func WithoutSession(resp *http.Response) error {
	if resp.StatusCode >= 300 && resp.StatusCode < 400 && resp.StatusCode != http.StatusNotModified {
		return fmt.Errorf("the API redirected (%d), and a credential follows no redirect; configure its final address", resp.StatusCode)
	}
	resp.Header.Del("Set-Cookie")
	resp.Header.Del("Location")
	return nil
}

// RelayWhole passes on a reply with body in place of its own, masked.
func (x *Exchange) RelayWhole(resp *http.Response, body string) error {
	if err := x.startReply(resp); err != nil {
		return err
	}
	_, err := io.WriteString(x.W, x.maskIncoming(body))
	return err
}

func (x *Exchange) maskIncoming(s string) string {
	text, findings := x.broker.known.Redact(s)
	for _, f := range findings {
		x.foundIncoming(f)
	}
	return text.String()
}

func (x *Exchange) foundIncoming(f redact.Finding) {
	// The secret is masked whether or not that can be recorded.
	_ = x.RecordOnce(Event{Kind: Secret, Subject: f.Rule, Reason: "masked in a reply"})
}

// startReply passes on a reply's status and headers.
func (x *Exchange) startReply(resp *http.Response) error {
	if encoding := resp.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" && resp.Body != http.NoBody {
		return errors.New("the reply is compressed in a way that was not asked for, so it cannot be checked")
	}
	if resp.StatusCode < http.StatusOK {
		return errors.New("the upstream switched protocols")
	}
	for name, values := range maskHeader(resp.Header, x.maskIncoming) {
		if !IsHopHeader(name) {
			x.W.Header()[name] = values
		}
	}
	x.W.WriteHeader(resp.StatusCode)
	x.replying = true
	return nil
}

// Relay passes on a reply as it arrives, masked. If watch is not nil, it sees
// the data of each server-sent event or frame before the agent does, or else the whole body
// before the agent sees its end.
func (x *Exchange) Relay(resp *http.Response, watch func(document string) error) error {
	if err := x.startReply(resp); err != nil {
		return err
	}
	out := flusher{x.W}
	if strings.HasPrefix(resp.Header.Get("Content-Type"), "text/event-stream") {
		return x.relayEvents(out, resp.Body, watch)
	}
	if strings.HasPrefix(resp.Header.Get("Content-Type"), FramesType) {
		return x.relayFrames(out, resp.Body, watch)
	}
	var body io.Reader = resp.Body
	var whole strings.Builder
	if watch != nil {
		body = io.TeeReader(http.MaxBytesReader(nil, resp.Body, MaxBody), &whole)
	}
	masked := x.broker.known.NewWriter(out, redact.OnFinding(x.foundIncoming))
	if _, err := io.Copy(masked, body); err != nil {
		return err // without Close, which would release the start of a secret
	}
	if watch != nil {
		if err := watch(whole.String()); err != nil {
			return err
		}
	}
	return masked.Close()
}

// relayEvents masks whole lines by themselves. A streaming mask would hold the
// end of one event back until the next had come.
func (x *Exchange) relayEvents(out io.Writer, body io.Reader, watch func(string) error) error {
	if _, err := out.Write(nil); err != nil { // the headers, at once
		return err
	}
	scanner := bufio.NewScanner(body)
	scanner.Buffer(nil, MaxBody)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := bytes.LastIndexAny(data, "\r\n") + 1
		if atEOF && scanner.Err() == nil {
			end = len(data)
		}
		if end == 0 {
			return 0, nil, nil
		}
		return end, data[:end], nil
	})
	for scanner.Scan() {
		lines := x.maskIncoming(scanner.Text())
		for line := range strings.Lines(lines) {
			if data, ok := strings.CutPrefix(line, "data:"); ok && watch != nil {
				if err := watch(data); err != nil {
					return err
				}
			}
		}
		if _, err := io.WriteString(out, lines); err != nil {
			return err
		}
	}
	return scanner.Err()
}

type flusher struct{ w http.ResponseWriter }

func (f flusher) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	if err == nil {
		err = http.NewResponseController(f.w).Flush()
	}
	return n, err
}

// ReadReply reads a reply that has to be parsed.
func ReadReply(resp *http.Response) (string, error) {
	body, err := io.ReadAll(http.MaxBytesReader(nil, resp.Body, MaxBody))
	if err != nil {
		return "", fmt.Errorf("reading a reply of at most %d MiB: %w", MaxBody>>20, err)
	}
	return string(body), nil
}
