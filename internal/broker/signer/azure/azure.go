// Package azure signs requests with a token of Microsoft Entra ID.
package azure

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/fumehood/fumehood/internal/broker/signer"
	"github.com/fumehood/fumehood/internal/broker/signer/oidc"
	"github.com/fumehood/fumehood/internal/broker/signer/token"
)

// principal is an application's identity. Without a secret it proves itself
// with the job's.
type principal struct {
	Tenant string
	Client string `json:"client_id"`
	Secret string `json:"client_secret"`

	Certificate string
	from        string
}

// Open takes the principal from the variables, or else from the Azure CLI's
// login. It returns no Signer if there is neither.
func Open(env signer.Environment) (signer.Credential, error) {
	find := loggedIn
	if env.First("AZURE_CLIENT_ID", "AZURE_CLIENT_SECRET").IsSet() {
		find = named
	}
	p, err := find(env)
	if err != nil || p.Client == "" {
		return signer.Credential{}, err
	}
	authority := strings.TrimRight(cmp.Or(env.First("AZURE_AUTHORITY_HOST").Value, "login.microsoftonline.com"), "/")
	if !strings.Contains(authority, "://") {
		authority = "https://" + authority
	}
	endpoint, err := token.NewEndpoint(env, "AZURE_AUTHORITY_HOST", authority+"/"+url.PathEscape(p.Tenant)+"/oauth2/v2.0/token")
	var identity oidc.Identity
	if err == nil && p.Secret == "" {
		identity, err = oidc.Find(env, "AZURE_FEDERATED_TOKEN_FILE", "api://AzureADTokenExchange")
	}
	return token.Bearer(env, "azure-token", p.from+", and that application's credentials and roles", func(ctx context.Context) (string, time.Duration, error) {
		form := url.Values{"grant_type": {"client_credentials"}, "client_id": {p.Client}, "scope": {"https://cognitiveservices.azure.com/.default"}}
		if identity == nil {
			form.Set("client_secret", p.Secret)
			return endpoint.Grant(ctx, form)
		}
		proof, err := identity(ctx)
		if err != nil {
			return "", 0, err
		}
		form.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
		form.Set("client_assertion", proof)
		return endpoint.Grant(ctx, form)
	}), err
}

func named(env signer.Environment) (principal, error) {
	secret, errSecret := env.Secret("AZURE_CLIENT_SECRET")
	client, errClient := env.Required(signer.Form{Pattern: `[\w.:/-]+`, Example: "the application's UUID"}, "AZURE_CLIENT_ID")
	tenant, errTenant := env.Required(signer.Form{Pattern: `\w[\w.-]*`, Example: "the directory's UUID"}, "AZURE_TENANT_ID")
	p := principal{Tenant: tenant.Value, Client: client.Value, Secret: secret.Value, from: "AZURE_CLIENT_ID, AZURE_TENANT_ID"}
	if secret.IsSet() {
		p.from += ", AZURE_CLIENT_SECRET"
	}
	return p, cmp.Or(errSecret, errClient, errTenant)
}

// loggedIn reads what azure/login leaves, which is no variable but a file of the
// Azure CLI's. The OIDC token in it lasts only minutes, so new ones are asked for.
func loggedIn(env signer.Environment) (principal, error) {
	const from = "the login of the Azure CLI"
	dir := cmp.Or(env.Getenv("AZURE_CONFIG_DIR"), filepath.Join(env.Getenv("HOME"), ".azure"))
	if !filepath.IsAbs(dir) {
		return principal{}, nil
	}
	text, err := env.ReadFile(filepath.Join(dir, "service_principal_entries.json"))
	var all []principal
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return principal{}, nil
	case err != nil:
		return principal{}, fmt.Errorf("%s: %w", from, err)
	case json.Unmarshal(text, &all) != nil || len(all) > 1 || len(all) == 1 && all[0].Certificate != "":
		return principal{}, fmt.Errorf("%s must be that of one application, with OIDC or a secret; set AZURE_CLIENT_ID and AZURE_TENANT_ID", from)
	case len(all) == 0:
		return principal{}, nil
	}
	env.Learn("azure-client-secret", all[0].Secret)
	all[0].from = from
	return all[0], nil
}
