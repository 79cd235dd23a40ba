// Package google signs requests to Vertex AI.
package google

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/fumehood/fumehood/internal/broker/signer"
	"github.com/fumehood/fumehood/internal/broker/signer/key"
	"github.com/fumehood/fumehood/internal/broker/signer/oidc"
	"github.com/fumehood/fumehood/internal/broker/signer/token"
)

// KeyVariable holds an API key, which opens only Google's own models.
const KeyVariable = "GOOGLE_API_KEY"

const (
	scope      = "https://www.googleapis.com/auth/cloud-platform"
	secretName = "google-token"
)

// Account is a credential, with what its file says of projects.
type Account struct {
	signer.Credential
	Project, QuotaProject string
}

// Open takes an access token, a credentials file, a pool to trade the job's
// identity at, an API key or gcloud's login: the first that there is.
func Open(env signer.Environment) (a Account, err error) {
	a.Credential, err = key.Open(env, key.Bearer("CLOUDSDK_AUTH_ACCESS_TOKEN"), key.Bearer("GOOGLE_OAUTH_ACCESS_TOKEN"), key.Bearer("GOOGLE_CLOUD_ACCESS_TOKEN"))
	if err != nil || a.Signer != nil {
		return a, err
	}
	if file := namedFile(env); file.IsSet() {
		return openFile(env, file)
	}
	if env.First(poolVariable, "GOOGLE_SERVICE_ACCOUNT").IsSet() {
		return openPool(env)
	}
	if a.Credential, err = key.Open(env, key.Place{Variable: KeyVariable, Header: "X-Goog-Api-Key"}); err != nil || a.Signer != nil {
		return a, err
	}
	if dir := cmp.Or(env.Getenv("CLOUDSDK_CONFIG"), filepath.Join(env.Getenv("HOME"), ".config", "gcloud")); filepath.IsAbs(dir) {
		login := signer.Variable{Name: "gcloud's application default login", Value: filepath.Join(dir, "application_default_credentials.json")}
		if a, err = openFile(env, login); !errors.Is(err, fs.ErrNotExist) {
			return a, err
		}
	}
	return a, signer.NoCredential(fmt.Sprintf("%s, GOOGLE_APPLICATION_CREDENTIALS, CLOUDSDK_AUTH_ACCESS_TOKEN or %s", poolVariable, KeyVariable))
}

const poolVariable = "GOOGLE_WORKLOAD_IDENTITY_PROVIDER"

// openPool does without a file what google-github-actions/auth writes into one.
func openPool(env signer.Environment) (Account, error) {
	pool, errPool := env.Required(signer.Form{
		Pattern: `projects/\d+/locations/[\w-]+/workloadIdentityPools/[\w-]+/providers/[\w-]+`,
		Example: "projects/123456789/locations/global/workloadIdentityPools/POOL/providers/NAME",
	}, poolVariable)
	account, errAccount := env.Optional(signer.Form{Pattern: `[\w.+-]+@[\w.-]+`, Example: "review@PROJECT.iam.gserviceaccount.com"}, "GOOGLE_SERVICE_ACCOUNT")
	identity, errIdentity := oidc.OfJob(env, "https://iam.googleapis.com/"+pool.Value)
	if err := cmp.Or(errPool, errAccount, errIdentity); err != nil {
		return Account{}, err
	}
	f := file{Audience: "//iam.googleapis.com/" + pool.Value}
	if account.IsSet() {
		f.ImpersonationURL = "https://iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/" + account.Value + ":generateAccessToken"
	}
	obtain, err := f.exchange(env, identity)
	return Account{Credential: token.Bearer(env, secretName, poolVariable+", GOOGLE_SERVICE_ACCOUNT and what they accept", obtain), Project: projectOf(account.Value)}, err
}
