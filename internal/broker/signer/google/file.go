package google

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/fumehood/fumehood/internal/broker/signer"
	"github.com/fumehood/fumehood/internal/broker/signer/oidc"
	"github.com/fumehood/fumehood/internal/broker/signer/token"
)

// file is a credentials file, of any of the types that are understood.
type file struct {
	Type         string
	Project      string `json:"project_id"`
	QuotaProject string `json:"quota_project_id"`
	TokenURI     string `json:"token_uri"`

	// service_account
	Email        string `json:"client_email"`
	PrivateKey   string `json:"private_key"`
	PrivateKeyID string `json:"private_key_id"`

	// authorized_user
	ClientID     string `json:"client_id"`
	ClientSecret string `json:"client_secret"`
	RefreshToken string `json:"refresh_token"`

	// external_account
	Audience         string
	SubjectTokenType string `json:"subject_token_type"`
	TokenURL         string `json:"token_url"`
	ImpersonationURL string `json:"service_account_impersonation_url"`
	Source           struct {
		URL, File     string
		EnvironmentID string `json:"environment_id"`
		Headers       map[string]string
		Format        struct {
			Field string `json:"subject_token_field_name"`
		}
	} `json:"credential_source"`
}

func namedFile(env signer.Environment) signer.Variable {
	return env.First("GOOGLE_APPLICATION_CREDENTIALS", "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE", "GOOGLE_GHA_CREDS_PATH")
}

// LearnFile makes known the secrets in the credentials file, if a variable names
// one. Google's login Action leaves that file in the workspace.
func LearnFile(env signer.Environment) {
	if path := namedFile(env); path.IsSet() {
		_, _ = readFile(env, path) // a run that needs the file says what is wrong with it
	}
}

func readFile(env signer.Environment, path signer.Variable) (f file, err error) {
	if strings.HasPrefix(path.Value, "{") {
		env.Learn(path.Name, path.Value)
		return f, errors.New("it must be the path of a file, and not the file's content")
	}
	text, err := env.ReadFile(path.Value)
	if err != nil {
		return f, err
	}
	if json.Unmarshal(text, &f) != nil { // whose error may quote the file
		return f, errors.New("the file is not Google's credentials in JSON")
	}
	const name = "google-credentials"
	env.Learn(name, f.PrivateKey)
	env.Learn(name, f.RefreshToken)
	for header, value := range f.Source.Headers {
		if strings.EqualFold(header, "Authorization") {
			env.Learn(name, value[strings.LastIndexByte(value, ' ')+1:])
		}
	}
	return f, nil
}

func openFile(env signer.Environment, path signer.Variable) (Account, error) {
	f, err := readFile(env, path)
	var obtain token.Obtain[string]
	if err == nil {
		obtain, err = f.grant(env)
	}
	if err != nil {
		return Account{}, fmt.Errorf("%s: %w", path.Name, err)
	}
	project := cmp.Or(f.Project, projectOf(f.ImpersonationURL), f.QuotaProject)
	return Account{token.Bearer(env, secretName, path.Name+" and the roles of its account", obtain), project, f.QuotaProject}, nil
}

// projectOf finds the project in a service account's address.
func projectOf(account string) string {
	_, domain, _ := strings.Cut(account, "@")
	if project, _, ok := strings.Cut(domain, ".iam.gserviceaccount.com"); ok {
		return project
	}
	return ""
}

func (f file) grant(env signer.Environment) (token.Obtain[string], error) {
	switch f.Type {
	case "service_account":
		return f.assertion(env)
	case "authorized_user":
		return f.refresh(env)
	case "external_account":
		identity, err := f.identity(env)
		if err != nil {
			return nil, err
		}
		return f.exchange(env, identity)
	}
	return nil, errors.New("the file's type must be external_account, service_account or authorized_user")
}

func (f file) identity(env signer.Environment) (oidc.Identity, error) {
	switch source := f.Source; {
	case source.EnvironmentID != "" || source.URL == "" && source.File == "":
		return nil, errors.New("credential_source must name a url or a file; no program is run for a token, and no metadata service is asked")
	case source.File != "":
		return oidc.InFile(env, "credential_source.file", source.File, source.Format.Field)
	default:
		header := http.Header{}
		for name, value := range source.Headers {
			header.Set(name, value)
		}
		endpoint, err := token.NewEndpoint(env, "credential_source.url", source.URL)
		return oidc.AtURL(env, endpoint, header, nil, source.Format.Field), err
	}
}
