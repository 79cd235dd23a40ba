package fakecloud

import (
	"net/http"
	"strings"

	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
)

func (c *Cloud) entra(x exchange) (err error) {
	const path = "/" + tenant + "/oauth2/v2.0/token"
	want := map[string]string{"grant_type": "client_credentials", "client_id": client, "scope": "https://cognitiveservices.azure.com/.default"}
	if c.login == "azure/secret" {
		want["client_secret"] = c.otherSecret
		_, err = x.expect(path, asForm, want)
	} else {
		want["client_assertion_type"], want["client_assertion"] = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer", "*"
		err = c.trade(x, path, asForm, "api://AzureADTokenExchange", want)
	}
	if err != nil {
		return err
	}
	return c.grantAccess(x, "azure")
}

func (c *Cloud) foundry(x exchange) error {
	return c.azure(x, "X-Api-Key", "/anthropic", fakemodel.Anthropic)
}

func (c *Cloud) azureOpenAI(x exchange) error {
	return c.azure(x, "Api-Key", "/openai", fakemodel.OpenAI)
}

func (c *Cloud) azure(x exchange, keyHeader, root string, protocol fakemodel.Provider) error {
	if err := c.authenticate(x, "azure", credential{keyHeader, "", []Login{"azure/key"}}); err != nil {
		return err
	}
	target, ok := strings.CutPrefix(x.URL.RequestURI(), root)
	if !ok {
		return refuse(http.StatusNotFound, "Resource not found")
	}
	if rest, ok := strings.CutPrefix(target, "/deployments/"); ok && x.URL.Query().Has("api-version") {
		_, rest, _ = strings.Cut(rest, "/")
		target = "/v1/" + rest
	}
	return c.forward(x, protocol, target)
}
