package rest_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/fumehood/fumehood/internal/actions"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/internal/forge"
	"github.com/fumehood/fumehood/internal/forge/rest"
)

func serve(t *testing.T, handler http.HandlerFunc) rest.Client {
	listening := httptest.NewServer(handler)
	t.Cleanup(listening.Close)
	server, err := rest.NewServer("Forge", forge.Config{Run: actions.Context{APIURL: listening.URL, Repository: "octo/demo"}, Transport: http.DefaultTransport})
	if err != nil {
		t.Fatal(err)
	}
	return server.Client(func(context.Context) (string, error) { return "made-up", nil })
}

func TestNoReplySendsTheTokenElsewhere(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another host was asked") }))
	defer elsewhere.Close()
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch page := r.URL.Query().Get("page"); page {
		case "":
			http.Redirect(w, r, elsewhere.URL, http.StatusFound)
		case "1":
			w.Header().Set("Link", "<"+elsewhere.URL+`?page=2>; rel="next"`)
			fallthrough
		default:
			fmt.Fprintf(w, "[%s]", page)
		}
	})
	if pages, err := rest.List[int](t.Context(), api, "items"); !slices.Equal(pages, []int{1, 2}) {
		t.Errorf("got %v, %v", pages, err)
	}
	_, err := rest.Get[int](t.Context(), api, "moved")
	testkit.Contains(t, fmt.Sprint(err), "Forge redirected to another host")
}

func TestOnlyWhatIsSafeToRepeatIsRepeated(t *testing.T) {
	for method, want := range map[string]int{http.MethodPatch: 2, http.MethodPost: 1} {
		requests := 0
		_, err := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			if requests++; requests == 1 {
				w.WriteHeader(http.StatusBadGateway)
			}
			fmt.Fprint(w, "{}")
		}).Call(t.Context(), method, "comments", nil, nil)
		if requests != want || errors.Is(err, forge.ErrUncertain) != (want == 1) {
			t.Errorf("%s: %d requests, %v", method, requests, err)
		}
	}
}
