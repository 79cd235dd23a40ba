package token

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fumehood/fumehood/internal/broker/signer"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

func TestATokenIsSharedRenewedEarlyAndOutlivesAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked int
		var fault error
		r := Renewing("THE_ROLE", func(context.Context) (int, time.Duration, error) {
			asked++
			return asked, time.Hour, fault
		})
		after := func(wait time.Duration, want string) {
			t.Helper()
			time.Sleep(wait)
			var all sync.WaitGroup
			for range 4 {
				all.Go(func() {
					if got, err := r.Get(t.Context()); fmt.Sprint(got, " ", err) != want {
						t.Errorf("got %d %v, want %s", got, err, want)
					}
				})
			}
			all.Wait()
		}
		after(0, "1 <nil>")
		after(54*time.Minute, "1 <nil>")
		after(2*time.Minute, "2 <nil>")
		fault = passing{errors.New("down")}
		after(56*time.Minute, "2 <nil>") // after three attempts
		fault = errors.New("refused")
		after(5*time.Minute, "0 no short-lived token could be had: refused; check THE_ROLE") // after one
		fault = nil
		after(pause, "7 <nil>")
	})
}

func TestACredentialFollowsNoRedirect(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, "/token", http.StatusTemporaryRedirect)
			return
		}
		fmt.Fprint(w, `{"access_token":"granted","expires_in":"60"}`)
	}))
	defer server.Close()
	for path, want := range map[string]string{"/token": "granted 1m0s <nil>", "/moved": "answered 307"} {
		endpoint, err := NewEndpoint(signer.Environment{Transport: server.Client().Transport}, "", server.URL+path)
		if err != nil {
			t.Fatal(err)
		}
		testkit.Contains(t, fmt.Sprintln(endpoint.Grant(t.Context(), nil)), want)
	}
}

func FuzzReplies(f *testing.F) {
	f.Add(`{"access_token":"a","expires_in":1,"error":{"message":"b\nc"}}`)
	f.Add(`<ErrorResponse><Error><Message>a</Message></Error></ErrorResponse>`)
	f.Fuzz(func(t *testing.T, reply string) {
		if value, lifetime, err := Access([]byte(reply)); err == nil && (value == "" || !signer.FitsAHeader(value) || lifetime < 0) {
			t.Errorf("%q for %v", value, lifetime)
		}
		testkit.Lacks(t, complaint([]byte(reply)), "\n")
	})
}
