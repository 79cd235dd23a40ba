package fakecloud

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
)

func hasBeta(x exchange, beta string) bool {
	return slices.Contains(strings.Split(strings.Join(x.Header.Values("Anthropic-Beta"), ","), ","), beta)
}

func (c *Cloud) anthropic(x exchange) error {
	if x.Header.Get("Authorization") != "" || x.URL.Path == "/v1/oauth/token" {
		if !hasBeta(x, "oauth-2025-04-20") {
			return refuse(http.StatusUnauthorized, "OAuth needs its beta")
		}
	}
	if x.URL.Path == "/v1/oauth/token" {
		if !hasBeta(x, "oidc-federation-2026-04-01") {
			return refuse(http.StatusBadRequest, "federation needs its beta")
		}
		if err := c.trade(x, x.URL.Path, asJSON, "https://api.anthropic.com", map[string]string{
			"grant_type": jwtBearerGrant, "assertion": "*", "federation_rule_id": "fdrl_01", "organization_id": organization, "service_account_id": "svac_01", "workspace_id": Workspace,
		}); err != nil {
			return err
		}
		return c.grantAccess(x, "anthropic")
	}
	if err := c.authenticate(x, "anthropic", credential{"X-Api-Key", "", []Login{"anthropic/workspace"}}, bearerOf("anthropic/subscription")); err != nil {
		return err
	}
	if c.login == "anthropic/workspace" && x.Header.Get("Anthropic-Workspace-Id") != Workspace {
		return refuse(http.StatusBadRequest, "anthropic-workspace-id is required for this key")
	}
	return c.forward(x, fakemodel.Anthropic, x.URL.RequestURI())
}

func (c *Cloud) openAIExchange(x exchange) error {
	if err := c.trade(x, "/oauth/token", asJSON, "https://api.openai.com/v1", map[string]string{
		"grant_type": exchangeGrant, "subject_token": "*", "subject_token_type": jwtType, "identity_provider_id": "idp_01", "service_account_id": "user-01",
	}); err != nil {
		return err
	}
	return c.grantAccess(x, "openai")
}

func (c *Cloud) openAI(x exchange) error {
	if err := c.authenticate(x, "openai", bearerOf("openai/project")); err != nil {
		return err
	}
	if c.login == "openai/project" && (x.Header.Get("OpenAI-Organization") != "org-acme" || x.Header.Get("OpenAI-Project") != "proj_acme") {
		return refuse(http.StatusUnauthorized, "mismatched_organization")
	}
	return c.forward(x, fakemodel.OpenAI, x.URL.RequestURI())
}

// gemini has a free key.
func (c *Cloud) gemini(x exchange) error {
	if c.authenticate(x, "nothing", credential{"X-Goog-Api-Key", "", []Login{"gemini/key"}}) != nil {
		return refuse(http.StatusBadRequest, "API key not valid. Please pass a valid API key.")
	}
	if strings.Contains(x.URL.Path, "-pro") {
		return refuse(http.StatusTooManyRequests, "Quota exceeded for metric: generativelanguage.googleapis.com/generate_content_free_tier_requests, limit: 0")
	}
	return c.forward(x, fakemodel.Gemini, x.URL.RequestURI())
}

// ask passes a request on to a model, with all its remaining headers.
func (c *Cloud) ask(x exchange, protocol fakemodel.Provider, target string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(x.Context(), x.Method, c.models[protocol].URL+target, bytes.NewReader(x.body))
	if err != nil {
		return nil, err
	}
	if request.Header = x.Header; protocol == fakemodel.Gemini {
		request.Header.Add("X-Goog-Api-Key", c.key)
	} else {
		request.Header.Add("Authorization", "Bearer "+c.key)
	}
	return http.DefaultTransport.RoundTrip(request)
}

func (c *Cloud) forward(x exchange, protocol fakemodel.Provider, target string) error {
	resp, err := c.ask(x, protocol, target)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return relay(x.w, resp)
}

func relay(w http.ResponseWriter, resp *http.Response) error {
	maps.Copy(w.Header(), resp.Header)
	w.WriteHeader(resp.StatusCode)
	_, err := io.Copy(flushing{w}, resp.Body)
	return err
}

type flushing struct{ w http.ResponseWriter }

func (f flushing) Write(p []byte) (int, error) {
	defer f.w.(http.Flusher).Flush()
	return f.w.Write(p)
}
