package google

import (
	"net/http"
	"net/netip"
	"testing"

	"github.com/fumehood/fumehood/internal/broker/signer"
)

// refusing answers each request itself, once it has shown it to the test.
type refusing func(*http.Request)

func (see refusing) RoundTrip(r *http.Request) (*http.Response, error) {
	see(r)
	return &http.Response{StatusCode: http.StatusBadRequest, Body: http.NoBody}, nil
}

// Whatever a credentials file says, nothing crosses a network in the clear.
func FuzzCredentialsFile(f *testing.F) {
	for _, scheme := range []string{"https", "http"} {
		f.Add(`{"type":"authorized_user","refresh_token":"r","token_uri":"` + scheme + `://oauth.test/token"}`)
		f.Add(`{"type":"external_account","token_url":"https://sts.test","credential_source":{"url":"` + scheme + `://issuer.test","headers":{"Authorization":"Bearer b"}}}`)
		f.Add(`{"type":"external_account","token_url":"` + scheme + `://sts.test","credential_source":{"file":"token"},` +
			`"service_account_impersonation_url":"https://iam.test/a@p.iam.gserviceaccount.com:generateAccessToken"}`)
	}
	f.Add(`{"type":"service_account","client_email":"a@b","private_key":"none"}`)
	f.Fuzz(func(t *testing.T, text string) {
		account, err := openFile(signer.Environment{
			ReadFile: func(string) ([]byte, error) { return []byte(text), nil },
			Learn:    func(_, _ string) {},
			Transport: refusing(func(r *http.Request) {
				address, _ := netip.ParseAddr(r.URL.Hostname())
				if r.URL.Scheme != "https" && r.URL.Hostname() != "localhost" && !address.IsLoopback() {
					t.Errorf("%s was asked", r.URL)
				}
			}),
		}, signer.Variable{Name: "FILE", Value: "credentials.json"})
		if err == nil && account.Prepare(t.Context()) == nil {
			t.Error("a token came from nowhere")
		}
	})
}
