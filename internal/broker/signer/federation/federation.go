// Package federation trades a job's identity for a token of Anthropic's or OpenAI's own.
package federation

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"time"

	"github.com/fumehood/fumehood/internal/broker/signer"
	"github.com/fumehood/fumehood/internal/broker/signer/oidc"
	"github.com/fumehood/fumehood/internal/broker/signer/token"
)

// AnthropicBeta must go with each request that has such a token, or a subscription's.
const AnthropicBeta = "oauth-2025-04-20"

func id(example string) signer.Form { return signer.Form{Pattern: `[\w.:-]+`, Example: example} }

// Anthropic returns no Signer if the environment asks for no exchange. The
// exchange is made at baseURL, as Anthropic's libraries make it.
func Anthropic(env signer.Environment, baseURL string) (signer.Credential, error) {
	if !env.First("ANTHROPIC_FEDERATION_RULE_ID", "ANTHROPIC_SERVICE_ACCOUNT_ID").IsSet() {
		return signer.Credential{}, nil
	}
	rule, errRule := env.Required(id("fdrl_0123"), "ANTHROPIC_FEDERATION_RULE_ID")
	organization, errOrganization := env.Required(id("the organization's UUID"), "ANTHROPIC_ORGANIZATION_ID")
	account, errAccount := env.Optional(id("svac_0123"), "ANTHROPIC_SERVICE_ACCOUNT_ID")
	workspace, errWorkspace := env.Optional(id("wrkspc_0123"), "ANTHROPIC_WORKSPACE_ID")
	identity, errIdentity := oidc.Find(env, "ANTHROPIC_IDENTITY_TOKEN_FILE", cmp.Or(env.First("ANTHROPIC_OIDC_AUDIENCE").Value, "https://api.anthropic.com"))
	endpoint, errEndpoint := token.NewEndpoint(env, "ANTHROPIC_BASE_URL", baseURL+"/v1/oauth/token")
	if err := cmp.Or(errRule, errOrganization, errAccount, errWorkspace, errIdentity, errEndpoint); err != nil {
		return signer.Credential{}, err
	}
	const from = "ANTHROPIC_FEDERATION_RULE_ID, ANTHROPIC_ORGANIZATION_ID, ANTHROPIC_SERVICE_ACCOUNT_ID and what that rule accepts"
	return token.Bearer(env, "anthropic-token", from, exchange(identity, "assertion", endpoint,
		http.Header{"Anthropic-Beta": {AnthropicBeta + ",oidc-federation-2026-04-01"}},
		map[string]string{
			"grant_type": token.JWTBearerGrant, "federation_rule_id": rule.Value, "organization_id": organization.Value,
			"service_account_id": account.Value, "workspace_id": workspace.Value,
		})), nil
}

// OpenAI returns no Signer if the environment asks for no exchange.
func OpenAI(env signer.Environment) (signer.Credential, error) {
	if !env.First("OPENAI_IDENTITY_PROVIDER_ID", "OPENAI_SERVICE_ACCOUNT_ID").IsSet() {
		return signer.Credential{}, nil
	}
	provider, errProvider := env.Required(id("idp_0123"), "OPENAI_IDENTITY_PROVIDER_ID")
	account, errAccount := env.Required(id("the id of a project's service account"), "OPENAI_SERVICE_ACCOUNT_ID")
	identity, errIdentity := oidc.Find(env, "OPENAI_IDENTITY_TOKEN_FILE", cmp.Or(env.First("OPENAI_WIF_AUDIENCE").Value, "https://api.openai.com/v1"))
	endpoint, errEndpoint := token.NewEndpoint(env, "OpenAI's address", "https://auth.openai.com/oauth/token")
	if err := cmp.Or(errProvider, errAccount, errIdentity, errEndpoint); err != nil {
		return signer.Credential{}, err
	}
	const from = "OPENAI_IDENTITY_PROVIDER_ID, OPENAI_SERVICE_ACCOUNT_ID, OPENAI_WIF_AUDIENCE and what that provider accepts"
	return token.Bearer(env, "openai-token", from, exchange(identity, "subject_token", endpoint, http.Header{},
		map[string]string{
			"grant_type": token.ExchangeGrant, "subject_token_type": token.JWTType, "identity_provider_id": provider.Value, "service_account_id": account.Value,
		})), nil
}

// exchange posts those fields that have a value, with a new token in tokenField.
func exchange(identity oidc.Identity, tokenField string, endpoint token.Endpoint, header http.Header, fields map[string]string) token.Obtain[string] {
	maps.DeleteFunc(fields, func(_, value string) bool { return value == "" })
	return func(ctx context.Context) (_ string, _ time.Duration, err error) {
		body := maps.Clone(fields)
		if body[tokenField], err = identity(ctx); err != nil {
			return "", 0, err
		}
		reply, err := token.PostJSON(ctx, endpoint, header, body)
		if err != nil {
			return "", 0, err
		}
		return token.Access(reply)
	}
}
