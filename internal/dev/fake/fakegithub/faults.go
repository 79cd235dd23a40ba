package fakegithub

import (
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"time"
)

// Fault makes matching requests go wrong.
type Fault struct {
	Method string // empty: any
	Path   string // the path's ending; empty: any
	After  int    // how many matching requests pass first
	Times  int    // 0: once; negative: for ever
	Effect Effect
}

// Effect answers a request in place of the server, which it may call.
type Effect func(w http.ResponseWriter, r *http.Request, server http.Handler)

// Inject adds faults. A request suffers the earliest that matches it.
func (s *Server) Inject(faults ...Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range faults {
		if f.Times == 0 {
			f.Times = 1
		}
		s.faults = append(s.faults, &f)
	}
}

func (s *Server) takeFault(r Request) Effect {
	for _, f := range s.faults {
		switch {
		case f.Times == 0, f.Method != "" && f.Method != r.Method, !strings.HasSuffix(r.Path, f.Path):
		case f.After > 0:
			f.After--
		default:
			f.Times--
			return f.Effect
		}
	}
	return nil
}

// Status refuses the request.
func Status(code int, message string) Effect {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { fail(w, code, message) }
}

// StatusAfterWrite carries the request out, then reports an error all the same.
func StatusAfterWrite(code int) Effect {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		server.ServeHTTP(httptest.NewRecorder(), r)
		fail(w, code, http.StatusText(code))
	}
}

// Late answers 504 at once, and carries the request out when arrive returns.
func Late(arrive func(), arrived chan<- struct{}) Effect {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		late := r.Clone(context.Background())
		go func() {
			arrive()
			server.ServeHTTP(httptest.NewRecorder(), late)
			close(arrived)
		}()
		fail(w, http.StatusGatewayTimeout, "We couldn't respond to your request in time.")
	}
}

// SecondaryLimit answers 403 or 429 with Retry-After.
func SecondaryLimit(code, seconds int) Effect {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Retry-After", strconv.Itoa(seconds))
		fail(w, code, "You have exceeded a secondary rate limit. Please wait a few minutes before you try again.")
	}
}

// PrimaryLimit answers 403 with no requests remaining until the reset.
func PrimaryLimit(reset time.Duration) Effect {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("X-RateLimit-Remaining", "0")
		w.Header().Set("X-RateLimit-Reset", strconv.FormatInt(time.Now().Add(reset).Unix(), 10))
		fail(w, http.StatusForbidden, "API rate limit exceeded for installation.")
	}
}

// Redirect sends the request to the same resource under the repository's id,
// as GitHub does after a rename.
func Redirect(code int) Effect {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		path := strings.Replace(r.URL.RequestURI(), "/repos/"+Repository, "/repositories/"+strconv.Itoa(RepositoryID), 1)
		RedirectTo(code, "http://"+r.Host+path)(w, r, server)
	}
}

// RedirectTo sends the request to location.
func RedirectTo(code int, location string) Effect {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Location", location)
		fail(w, code, "Moved")
	}
}

// Drop closes the connection without carrying the request out.
func Drop(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) }

// LoseReply carries the request out, then closes the connection.
func LoseReply(_ http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

// CutOff carries the request out and closes the connection halfway through the reply.
func CutOff(w http.ResponseWriter, r *http.Request, server http.Handler) {
	whole := httptest.NewRecorder()
	server.ServeHTTP(whole, r)
	maps.Copy(w.Header(), whole.Header())
	w.WriteHeader(whole.Code)
	_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}

// Garbage carries the request out and answers 200 with a proxy's page.
func Garbage(w http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(httptest.NewRecorder(), r)
	_, _ = io.WriteString(w, "<html>\xff\x00 Unicorn!")
}

// Slow carries the request out after a delay, unless the client leaves first.
func Slow(delay time.Duration) Effect {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		select {
		case <-time.After(delay):
			server.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}
}

// Before calls do, such as a Push, and then serves the request as usual.
func Before(do func()) Effect {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		do()
		server.ServeHTTP(w, r)
	}
}
