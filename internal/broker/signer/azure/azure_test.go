package azure

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/fumehood/fumehood/internal/broker/signer"
)

// refusing answers each request itself, once it has shown it to the test.
type refusing func(*http.Request)

func (see refusing) RoundTrip(r *http.Request) (*http.Response, error) {
	see(r)
	return &http.Response{StatusCode: http.StatusBadRequest, Body: http.NoBody}, nil
}

// The Azure CLI's file cannot choose where its secret goes, and that is known before it goes.
func FuzzLogin(f *testing.F) {
	f.Add(`[{"tenant":"t","client_id":"c","client_secret":"s"}]`)
	f.Add(`[{"tenant":"@other.test/?#","client_id":"c","client_secret":"s"}]`)
	f.Add(`[{"tenant":"t","client_id":"c","certificate":"a.pem"}]`)
	f.Add(`[{"client_id":"a"},{"client_id":"b"}]`)
	f.Add(`[]`)
	variables := map[string]string{"AZURE_CONFIG_DIR": f.TempDir(), "AZURE_AUTHORITY_HOST": "entra.test"}
	f.Fuzz(func(t *testing.T, text string) {
		var learned []string
		credential, err := Open(signer.Environment{
			Getenv:   func(name string) string { return variables[name] },
			ReadFile: func(string) ([]byte, error) { return []byte(text), nil },
			Learn:    func(_, secret string) { learned = append(learned, secret) },
			Transport: refusing(func(r *http.Request) {
				if r.URL.Host != "entra.test" || !strings.HasSuffix(r.URL.Path, "/oauth2/v2.0/token") || !slices.Contains(learned, r.PostFormValue("client_secret")) {
					t.Errorf("%s got %v, with %q known", r.URL, r.PostForm, learned)
				}
			}),
		})
		if err == nil && credential.Signer != nil && credential.Prepare(t.Context()) == nil {
			t.Error("a token came from nowhere")
		}
	})
}
