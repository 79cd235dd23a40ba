package model

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/broker/signer"
	"github.com/fumehood/fumehood/internal/broker/signer/google"
)

// openVertex serves Claude and Gemini, in one project.
func openVertex(env signer.Environment) ([]service, error) {
	account, err := google.Open(env)
	if err != nil {
		return nil, err
	}
	header := http.Header{}
	if account.QuotaProject != "" {
		header.Set("X-Goog-User-Project", account.QuotaProject)
	}
	errHeader := addHeaders(env, header, headerVariables{"X-Goog-User-Project": {"GOOGLE_CLOUD_QUOTA_PROJECT"}})
	gives := variables{addresses: map[string]string{"GOOGLE_VERTEX_BASE_URL": ""}, values: map[string]string{"METADATA_SERVER_DETECTION": "none"}}
	ownModels := service{
		api: gemini(), credential: account.Credential, header: header, prefix: "/vertex/google", maker: ofGoogle, gives: gives,
		switches: variables{keys: []string{google.KeyVariable}, values: map[string]string{"GOOGLE_GENAI_USE_VERTEXAI": "true"}},
	}
	ownModels.gives.keys = []string{vertexKeyVariable}
	if account.From == google.KeyVariable { // the key implies a project
		ownModels.locate = vertexSite{}.locateGemini
		ownModels.place, err = findPlace(env, vertexSite{location: "global"}.url(), "GOOGLE_VERTEX_BASE_URL")
		return []service{ownModels}, cmp.Or(err, errHeader)
	}

	site, errSite := findVertexSite(env, account, "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION")
	ownModels.locate = site.locateGemini
	ownModels.place, err = findPlace(env, site.url(), "GOOGLE_VERTEX_BASE_URL")

	site, errClaudesSite := findVertexSite(env, account, "ANTHROPIC_VERTEX_PROJECT_ID", "CLOUD_ML_REGION")
	claudesPlace, errClaudesPlace := findPlace(env, site.url()+"/v1", "ANTHROPIC_VERTEX_BASE_URL")
	claude := service{
		api: anthropic(), place: claudesPlace, credential: account.Credential, header: header, prefix: "/vertex/anthropic", maker: ofAnthropic, locate: site.locateClaude,
		gives: variables{
			[]string{vertexKeyVariable}, map[string]string{"ANTHROPIC_VERTEX_BASE_URL": "/v1"},
			map[string]string{"ANTHROPIC_VERTEX_PROJECT_ID": site.project, "CLOUD_ML_REGION": site.location, "METADATA_SERVER_DETECTION": "none"},
		},
		switches: claudeSwitches(env, "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_SKIP_VERTEX_AUTH"),
	}
	claude.switches.keys = []string{"ANTHROPIC_AUTH_TOKEN"}
	return onlyGateways(claude, ownModels), cmp.Or(errSite, errClaudesSite, err, errClaudesPlace, errHeader)
}

const vertexKeyVariable = "CLOUDSDK_AUTH_ACCESS_TOKEN"

// vertexSite is where requests are made and paid for. The agent cannot choose another.
type vertexSite struct{ project, location string }

// findVertexSite prefers the variables that a maker's own client reads.
func findVertexSite(env signer.Environment, account google.Account, projectVariable, locationVariable string) (vertexSite, error) {
	project, errProject := env.Optional(signer.Form{Pattern: `[a-z0-9][a-z0-9.:-]*`, Example: "my-project"},
		projectVariable, "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID", "CLOUDSDK_CORE_PROJECT", "GCLOUD_PROJECT", "GCP_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID")
	location, errLocation := env.Optional(signer.Form{Pattern: `global|us|eu|[a-z]+-[a-z]+\d+`, Example: "global or us-east5"}, locationVariable, "GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION")
	site := vertexSite{cmp.Or(project.Value, account.Project), cmp.Or(location.Value, "global")}
	if errProject == nil && !isModelName(strings.ReplaceAll(site.project, ":", "-")) {
		errProject = errors.New("GOOGLE_CLOUD_PROJECT is not set, and the credential names no project")
	}
	return site, cmp.Or(errProject, errLocation)
}

func (s vertexSite) url() string {
	switch s.location {
	case "global":
		return "https://aiplatform.googleapis.com"
	case "us", "eu":
		return "https://aiplatform." + s.location + ".rep.googleapis.com"
	}
	return "https://" + s.location + "-aiplatform.googleapis.com"
}

// locate judges /VERSION[/projects/P/locations/L]/publishers/PUBLISHER/models/MODEL:ACTION.
// The call's path always has the project, and leaves the version out.
func (s vertexSite) locate(method, path, publisher string, actions map[string]endpoint) (c call, version string) {
	own, models := "", "/publishers/"+publisher+"/models/"
	if s.project != "" {
		own = "/projects/" + s.project + "/locations/" + s.location
	}
	path, err := url.PathUnescape(path)
	version, rest, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	rest, ok := strings.CutPrefix(strings.TrimPrefix("/"+rest, own), models)
	model, action, _ := strings.Cut(rest, ":")
	if err != nil || !ok || method != http.MethodPost || !isModelName(model) || !slices.Contains([]string{"v1", "v1beta1"}, version) {
		return call{}, ""
	}
	return call{kind: actions[action], path: own + models + rest, model: model}, version
}

func (s vertexSite) locateClaude(method, path string) call {
	c, _ := s.locate(method, path, "anthropic", map[string]endpoint{"rawPredict": inference, "streamRawPredict": inference})
	if c.kind == inference && c.model == "count-tokens" {
		c.kind = counting
	}
	return c
}

func (s vertexSite) locateGemini(method, path string) call {
	c, version := s.locate(method, path, "google", map[string]endpoint{
		"generateContent": inference, "streamGenerateContent": inference, "embedContent": inference, "countTokens": counting,
	})
	c.path = "/" + version + c.path
	return c
}
