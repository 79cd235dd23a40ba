//go:build linux

package realgitea

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"
)

// Object is a request's JSON.
type Object = map[string]any

// Try makes a request of the API, such as "GET /user", as someone.
func (s *Server) Try(who, request string, body, reply any) error {
	method, path, _ := strings.Cut(request, " ")
	return s.exchange(method, "/api/v1"+path, body, reply, func(r *http.Request) { r.SetBasicAuth(who, s.password) })
}

// Do is Try for what must succeed.
func (s *Server) Do(t testing.TB, who, request string, body, reply any) {
	t.Helper()
	if err := s.Try(who, request, body, reply); err != nil {
		t.Fatal(err)
	}
}

// exchange decodes JSON into reply, unless that is a *string or nil.
func (s *Server) exchange(method, path string, body, reply any, sign func(*http.Request)) error {
	sent, err := json.Marshal(body)
	if err != nil {
		return err
	}
	r, err := http.NewRequest(method, s.URL+path, bytes.NewReader(sent))
	if err != nil {
		return err
	}
	r.Header.Set("Content-Type", "application/json")
	sign(r)
	resp, err := http.DefaultClient.Do(r)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	got, err := io.ReadAll(resp.Body)
	switch text, wantsText := reply.(*string); {
	case err != nil || resp.StatusCode/100 != 2:
		return fmt.Errorf("%s %s: %s %s (%w)", method, path, resp.Status, got, err)
	case wantsText:
		*text = string(got)
	case reply != nil:
		return json.Unmarshal(got, reply)
	}
	return nil
}

// Token makes a personal access token.
func (s *Server) Token(t testing.TB, who string, scopes ...string) string {
	t.Helper()
	var token struct{ SHA1 string }
	s.Do(t, who, "POST /users/"+who+"/tokens", Object{"name": rand.Text(), "scopes": scopes}, &token)
	return token.SHA1
}

// Submit posts a form as someone's browser would, for what the API cannot do.
func (s *Server) Submit(t testing.TB, who, path string, form url.Values) {
	t.Helper()
	jar, _ := cookiejar.New(nil)
	browser := &http.Client{Jar: jar}
	post := func(path string, form url.Values) {
		home, _ := url.Parse(s.URL)
		for _, cookie := range jar.Cookies(home) {
			if cookie.Name == "_csrf" {
				form.Set("_csrf", cookie.Value)
			}
		}
		resp, err := browser.PostForm(s.URL+path, form)
		if err != nil {
			t.Fatal(err)
		}
		if resp.Body.Close(); resp.StatusCode != http.StatusOK {
			t.Fatalf("%s: %s", path, resp.Status)
		}
	}
	post("/user/login", url.Values{"user_name": {who}, "password": {s.password}})
	post(path, form)
}

// NewAccount adds someone who has no access to anything.
func (s *Server) NewAccount(t testing.TB, name string) {
	t.Helper()
	if err := s.addAccount(name); err != nil {
		t.Fatal(err)
	}
}

func (s *Server) addAccount(name string) error {
	return s.Try(Admin, "POST /admin/users", Object{"username": name, "email": name + "@example.com", "password": s.password, "must_change_password": false}, nil)
}
