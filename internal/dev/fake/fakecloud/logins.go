package fakecloud

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
)

// Login is a provider, and one way to have an account with it: "PROVIDER/WAY".
type Login string

// Logins lists them all.
func Logins() []Login {
	return []Login{
		"anthropic/workspace", "anthropic/subscription", "anthropic/oidc", "openai/project", "openai/oidc", "gemini/key",
		"bedrock/key", "bedrock/action", "bedrock/oidc",
		"vertex/key", "vertex/token", "vertex/service-account", "vertex/user", "vertex/action", "vertex/pool", "vertex/oidc",
		"azure/key", "azure/secret", "azure/action", "azure/oidc",
	}
}

// Provider returns the value of the setting provider.
func (l Login) Provider() string {
	provider, _, _ := strings.Cut(string(l), "/")
	return provider
}

// Protocols returns those that the login opens.
func (l Login) Protocols() []fakemodel.Provider {
	switch provider := l.Provider(); {
	case l == "vertex/key":
		return []fakemodel.Provider{fakemodel.Gemini}
	case provider == "vertex":
		return []fakemodel.Provider{fakemodel.Anthropic, fakemodel.Gemini}
	case provider == "bedrock" || provider == "azure":
		return []fakemodel.Provider{fakemodel.Anthropic, fakemodel.OpenAI}
	default:
		return []fakemodel.Provider{fakemodel.Provider(provider)}
	}
}

// accessKeyID is that of the keys which an Action has left.
func (c *Cloud) accessKeyID() string { return "ASIA" + strings.ToUpper(c.otherSecret[4:20]) }

// Env returns the variables of a job that has the login. A way named "action"
// is what that cloud's login Action leaves behind.
func (c *Cloud) Env() []string {
	issuer := "https://" + issuerHost + "/token?api-version=2.0"
	job := []string{"ACTIONS_ID_TOKEN_REQUEST_URL=" + issuer, "ACTIONS_ID_TOKEN_REQUEST_TOKEN=" + c.requestToken}
	google := func(file object) []string {
		return []string{"GOOGLE_APPLICATION_CREDENTIALS=" + c.file("gha-creds-0123.json", encode(file))}
	}
	project := []string{"GOOGLE_CLOUD_PROJECT=" + Project}
	entra := []string{"AZURE_CLIENT_ID=" + client, "AZURE_TENANT_ID=" + tenant}
	var env []string
	switch c.login {
	case "anthropic/workspace":
		env = []string{"ANTHROPIC_API_KEY=" + c.key, "ANTHROPIC_CUSTOM_HEADERS=anthropic-workspace-id: " + Workspace}
	case "anthropic/subscription":
		env = []string{"CLAUDE_CODE_OAUTH_TOKEN=" + c.key}
	case "anthropic/oidc":
		env = slices.Concat(job, []string{"ANTHROPIC_FEDERATION_RULE_ID=fdrl_01", "ANTHROPIC_ORGANIZATION_ID=" + organization, "ANTHROPIC_SERVICE_ACCOUNT_ID=svac_01", "ANTHROPIC_WORKSPACE_ID=" + Workspace})
	case "openai/project":
		env = []string{"OPENAI_API_KEY=" + c.key, "OPENAI_ORG_ID=org-acme", "OPENAI_PROJECT_ID=proj_acme"}
	case "openai/oidc":
		env = slices.Concat(job, []string{"OPENAI_IDENTITY_PROVIDER_ID=idp_01", "OPENAI_SERVICE_ACCOUNT_ID=user-01"})
	case "gemini/key":
		env = []string{"GEMINI_API_KEY=" + c.key}
	case "bedrock/key":
		env = []string{"AWS_BEARER_TOKEN_BEDROCK=" + c.key}
	case "bedrock/action":
		env = []string{"AWS_ACCESS_KEY_ID=" + c.accessKeyID(), "AWS_SECRET_ACCESS_KEY=" + c.otherSecret, "AWS_SESSION_TOKEN=" + c.key, "AWS_DEFAULT_REGION=" + Region}
	case "bedrock/oidc":
		env = slices.Concat(job, []string{"AWS_ROLE_ARN=" + role})
	case "vertex/key":
		env = []string{"GOOGLE_API_KEY=" + c.key}
	case "vertex/token":
		env = slices.Concat(project, []string{"CLOUDSDK_AUTH_ACCESS_TOKEN=" + c.key})
	case "vertex/service-account":
		env = google(object{"type": "service_account", "project_id": Project, "client_email": serviceAccount, "private_key_id": "k1", "private_key": serviceAccountPEM(), "token_uri": googleOAuthURL})
	case "vertex/user":
		env = google(object{"type": "authorized_user", "quota_project_id": Project, "client_id": client, "client_secret": "public", "refresh_token": c.otherSecret})
	case "vertex/action":
		env = slices.Concat(project, google(object{
			"type": "external_account", "audience": "//iam.googleapis.com/" + pool, "subject_token_type": jwtType, "token_url": "https://sts.googleapis.com/v1/token",
			"credential_source": object{
				"url":     issuer + "&audience=" + url.QueryEscape("https://iam.googleapis.com/"+pool),
				"headers": object{"Authorization": "Bearer " + c.requestToken}, "format": object{"type": "json", "subject_token_field_name": "value"},
			},
		}))
	case "vertex/pool":
		env = slices.Concat(job, project, []string{"GOOGLE_WORKLOAD_IDENTITY_PROVIDER=" + pool, "GOOGLE_CLOUD_LOCATION=" + Location})
	case "vertex/oidc":
		env = slices.Concat(job, []string{"GOOGLE_WORKLOAD_IDENTITY_PROVIDER=" + pool, "GOOGLE_SERVICE_ACCOUNT=" + serviceAccount})
	case "azure/key":
		env = []string{"ANTHROPIC_FOUNDRY_API_KEY=" + c.key, "AZURE_OPENAI_API_KEY=" + c.key}
	case "azure/secret":
		env = slices.Concat(entra, []string{"AZURE_CLIENT_SECRET=" + c.otherSecret})
	case "azure/action":
		entries := c.file("service_principal_entries.json", "["+encode(object{"client_id": client, "tenant": tenant, "client_assertion": "expired"})+"]")
		env = slices.Concat(job, []string{"AZURE_CONFIG_DIR=" + filepath.Dir(entries)})
	case "azure/oidc":
		env = slices.Concat(job, entra)
	default:
		c.t.Fatalf("there is no login %q", c.login)
	}
	return append(env, map[string][]string{
		"bedrock": {"AWS_REGION=" + Region},
		"vertex":  {"CLOUD_ML_REGION=" + Location},
		"azure":   {"ANTHROPIC_FOUNDRY_RESOURCE=" + Resource, "AZURE_OPENAI_ENDPOINT=https://" + Resource + ".openai.azure.com/"},
	}[c.login.Provider()]...)
}
