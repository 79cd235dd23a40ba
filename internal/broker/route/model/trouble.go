package model

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

const maxComplaint = 16 << 10

// diagnose reports what a provider's answer says about the account. The agent
// has a say in that answer, so none of it is quoted.
func (m *route) diagnose(resp *http.Response) {
	if resp.StatusCode == http.StatusOK {
		m.report("")
		return
	}
	start, _ := io.ReadAll(io.LimitReader(resp.Body, maxComplaint)) // the relay meets the error again
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), resp.Body), resp.Body}
	cause := m.likelyCause(resp.StatusCode, strings.ToLower(string(start)))
	if cause == "" {
		return
	}
	if resp.StatusCode == http.StatusUnauthorized && m.credential.Prepare == nil {
		resp.Header.Set("X-Should-Retry", "false") // a stored key gets no better, yet Claude Code would try for minutes
	}
	who := "the provider " + m.name
	if m.gateway != "" {
		who = "the gateway in " + m.gateway
	}
	m.report(fmt.Sprintf("%s answered %d, most likely because %s", who, resp.StatusCode, cause))
}

func (m *route) report(trouble string) {
	if m.config.OnAnswer != nil {
		m.config.OnAnswer(trouble)
	}
}

// likelyCause returns "" for a failure that is not the account's.
func (m *route) likelyCause(status int, complaint string) string {
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(complaint, phrase) })
	}
	switch from := m.credential.From; {
	case status >= http.StatusInternalServerError:
		return ""
	case says("anthropic-workspace-id"):
		return "the key spans workspaces, and needs the right one named; check ANTHROPIC_WORKSPACE_ID"
	case says("mismatched_organization", "mismatched_project", "invalid_organization", "invalid_project"):
		return "the key is not of the organization or project that is named; check OPENAI_ORG_ID and OPENAI_PROJECT_ID"
	case status == http.StatusTooManyRequests && says("limit: 0"):
		return "the key has no quota for this model, as free keys have none for Pro models; set model to a Flash model, or turn on billing"
	case status == http.StatusPaymentRequired || says("insufficient_quota", "credit balance", "billing_disabled", "usage limits"):
		return "the account is out of credit, or at its spending limit; see its billing"
	case status == http.StatusTooManyRequests:
		return "the account is over its rate limit or quota; run fewer reviews at once, choose another model, or have the limit raised"
	case status == http.StatusUnauthorized && from == subscriptionVariable:
		return `the token has expired or was revoked; make a new ` + from + ` with "claude setup-token"`
	case status == http.StatusUnauthorized || says("api_key_invalid", "api key not valid", "api key expired", "security token included", "signature we calculated", "api key is valid", "api key format"):
		return "the credential is wrong, expired or revoked; check " + from
	case status == http.StatusForbidden:
		return "the credential may not use this model; check " + from + map[string]string{
			"bedrock": ", that it is allowed bedrock:InvokeModel and bedrock:InvokeModelWithResponseStream (or bedrock-mantle:CreateInference), and the model's access in AWS_REGION",
			"vertex":  ", that it has roles/aiplatform.user, and that the project has the Vertex AI API turned on",
			"azure":   ", that it has the role Cognitive Services User, and the resource's firewall",
		}[m.name]
	case status == http.StatusNotFound || says("model identifier is invalid", "on-demand throughput"):
		return "it has no model of that name for this account or region; set model" + map[string]string{
			"bedrock": " to the id of an inference profile", "azure": " to the name of a deployment",
		}[m.name]
	}
	return ""
}
