package model

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/broker/signer"
	"github.com/fumehood/fumehood/internal/broker/signer/azure"
	"github.com/fumehood/fumehood/internal/broker/signer/key"
)

const azureKeyVariable = "AZURE_API_KEY"

// openAzure serves Claude in Microsoft Foundry and OpenAI's models in Azure
// OpenAI: each, if a variable names its resource.
func openAzure(env signer.Environment) (services []service, err error) {
	claude := service{
		api: anthropic(), prefix: "/azure/anthropic", maker: ofAnthropic, switches: claudeSwitches(env, "CLAUDE_CODE_USE_FOUNDRY"),
		gives: variables{keys: []string{"ANTHROPIC_FOUNDRY_API_KEY", azureKeyVariable}, addresses: map[string]string{"ANTHROPIC_FOUNDRY_BASE_URL": ""}},
	}
	gpt := service{
		api: openAI(), prefix: "/azure", maker: ofOpenAI, locate: locateInAzureOpenAI, switches: openAIVariables("/openai/v1"),
		gives: variables{keys: []string{"AZURE_OPENAI_API_KEY", azureKeyVariable}, addresses: map[string]string{"AZURE_OPENAI_ENDPOINT": "", "AZURE_OPENAI_BASE_URL": "/openai/v1"}},
	}
	entra, errEntra := azure.Open(env)
	for _, r := range []azureResource{
		{claude, "ANTHROPIC_FOUNDRY_BASE_URL", "ANTHROPIC_FOUNDRY_RESOURCE", ".services.ai.azure.com", "/anthropic", "X-Api-Key", "ANTHROPIC_FOUNDRY_AUTH_TOKEN"},
		{gpt, "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_RESOURCE", ".openai.azure.com", "/openai", "Api-Key", "AZURE_OPENAI_AD_TOKEN"},
	} {
		if !env.First(r.urlVariable, r.nameVariable, "AZURE_RESOURCE_NAME").IsSet() {
			continue
		}
		if err := r.open(env); err != nil {
			return nil, err
		}
		if r.credential.Signer == nil {
			if r.credential = entra; errEntra != nil || entra.Signer == nil {
				return nil, cmp.Or(errEntra, signer.NoCredential("AZURE_CLIENT_ID and AZURE_TENANT_ID, or "+r.keyVariable()))
			}
		}
		services = append(services, r.service)
	}
	if services == nil {
		return nil, errors.New("no resource is named; set ANTHROPIC_FOUNDRY_RESOURCE for Claude, or AZURE_OPENAI_ENDPOINT for OpenAI's models")
	}
	return services, nil
}

// azureResource is a service, with how its address and stored key are found.
type azureResource struct {
	service
	urlVariable, nameVariable string
	domain, root              string // of its address
	keyHeader, tokenVariable  string
}

func (r *azureResource) open(env signer.Environment) (err error) {
	r.credential, err = key.Open(env, key.Place{Variable: azureKeyVariable, Header: r.keyHeader}, key.Place{Variable: r.keyVariable(), Header: r.keyHeader}, key.Bearer(r.tokenVariable))
	name, errName := env.Optional(signer.Form{Pattern: `[[:alnum:]][[:alnum:]-]*`, Example: "my-resource"}, r.nameVariable, "AZURE_RESOURCE_NAME")
	if err = cmp.Or(err, errName); err == nil {
		r.place, err = findPlace(env, "https://"+name.Value+r.domain, r.urlVariable)
	}
	if err != nil {
		return err
	}
	isAzures := slices.ContainsFunc([]string{".openai.azure.com", ".services.ai.azure.com", ".cognitiveservices.azure.com"}, func(domain string) bool {
		return strings.HasSuffix(r.upstream.Host.Name, domain)
	})
	if isAzures {
		r.gateway = ""
	}
	if isAzures || r.maker == ofOpenAI { // the portal shows an address with or without the API's path
		scheme, rest, _ := strings.Cut(r.upstream.Base, "://")
		if end := strings.LastIndex(rest+"/", r.root+"/"); end >= 0 {
			rest = rest[:end]
		}
		r.upstream.Base = scheme + "://" + rest + r.root
	}
	return nil
}

// locateInAzureOpenAI judges OpenAI's paths beneath /openai/v1, and the older
// ones that need an api-version.
func locateInAzureOpenAI(method, path string) call {
	path, ok := strings.CutPrefix(path, "/openai/")
	if path = "/" + path; !ok {
		return call{}
	}
	rest, isDeployment := strings.CutPrefix(path, "/deployments/")
	if !isDeployment {
		return call{kind: openAIEndpoint(method, strings.TrimPrefix(path, "/v1")), path: path}
	}
	deployment, rest, _ := strings.Cut(rest, "/")
	if !isModelName(deployment) || method != http.MethodPost {
		return call{}
	}
	return call{kind: openAIEndpoint(method, "/"+rest), path: path, model: deployment}
}
