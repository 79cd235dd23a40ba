package model

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/jsontree"
	"github.com/fumehood/fumehood/internal/broker/signer"
	"github.com/fumehood/fumehood/internal/broker/signer/aws"
)

// openBedrock serves Claude's protocol and Converse at Bedrock Runtime, and
// OpenAI's at Bedrock Mantle.
func openBedrock(env signer.Environment) ([]service, error) {
	account, err := aws.Open(env)
	if err != nil {
		return nil, err
	}
	runtime, errRuntime := findPlace(env, "https://"+account.Host("bedrock-runtime"), "ANTHROPIC_BEDROCK_BASE_URL", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_ENDPOINT_URL")
	mantle, errMantle := findPlace(env, "https://bedrock-mantle."+account.Region+".api.aws/openai/v1", "AWS_BEDROCK_BASE_URL")

	// With keys to sign with, no AWS library goes looking for others.
	keys := []string{aws.KeyVariable, "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"}
	values := map[string]string{"AWS_REGION": account.Region, "AWS_DEFAULT_REGION": account.Region, "AWS_EC2_METADATA_DISABLED": "true"}
	claude := service{
		api: anthropic(), place: runtime, credential: account.For("bedrock"), prefix: "/bedrock", maker: ofAnthropic,
		locate: locateInBedrock(map[string]call{
			"invoke": {kind: inference}, "invoke-with-response-stream": {kind: inference, framed: true}, "count-tokens": {kind: counting, wrapped: true},
		}),
		gives:    variables{keys, map[string]string{"ANTHROPIC_BEDROCK_BASE_URL": "", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME": ""}, values},
		switches: claudeSwitches(env, "CLAUDE_CODE_USE_BEDROCK"),
	}
	claude.errorBody = bedrockError
	return onlyGateways(
		service{
			api: openAI(), place: mantle, credential: account.For("bedrock-mantle"), prefix: "/bedrock/openai", maker: ofOpenAI,
			gives: variables{keys, map[string]string{"AWS_BEDROCK_BASE_URL": "/v1"}, values}, switches: openAIVariables("/v1"),
		},
		service{
			api: converse(), place: runtime, credential: account.For("bedrock"), prefix: "/bedrock", maker: ofAmazon, gives: variables{keys: keys},
			only:   func(path string) bool { return strings.HasSuffix(strings.TrimSuffix(path, "-stream"), "/converse") },
			locate: locateInBedrock(map[string]call{"converse": {kind: inference}, "converse-stream": {kind: inference, framed: true}}),
		},
		claude,
	), cmp.Or(errRuntime, errMantle)
}

func bedrockError(_ int, message string) object { return object{"message": message} }

// locateInBedrock judges /model/ID/ACTION.
func locateInBedrock(actions map[string]call) func(method, path string) call {
	return func(method, path string) call {
		rest, ok := strings.CutPrefix(path, "/model/")
		end := strings.LastIndexByte(rest, '/')
		if !ok || end < 0 || method != http.MethodPost {
			return call{}
		}
		id, err := url.PathUnescape(rest[:end])
		c, action := actions[rest[end+1:]], rest[end+1:]
		if c.model = bedrockModel(id); err != nil || c.model == "" {
			return call{}
		}
		c.path = "/model/" + url.QueryEscape(id) + "/" + action
		return c
	}
}

// bedrockModel returns the name in a model's id or ARN. It is "" for any other
// ARN, such as that of a stored prompt, which may bring tools of its own.
func bedrockModel(id string) string {
	isName := func(name string) bool { return isModelName(strings.ReplaceAll(name, ":", "-")) }
	if arn, name, ok := strings.Cut(id, "/"); ok {
		fields := strings.Split(arn, ":")
		models := []string{"foundation-model", "inference-profile", "application-inference-profile", "provisioned-model", "custom-model-deployment"}
		if len(fields) == 6 && fields[0] == "arn" && fields[2] == "bedrock" && slices.Contains(models, fields[5]) && isName(arn) && isName(name) {
			return name
		}
	} else if isName(id) && !strings.HasPrefix(id, "arn:") {
		return id
	}
	return ""
}

// signingKeyID returns the access key that a request to AWS was signed with.
func signingKeyID(header http.Header) string {
	credential, ok := strings.CutPrefix(header.Get("Authorization"), "AWS4-HMAC-SHA256 Credential=")
	if !ok {
		return ""
	}
	id, _, _ := strings.Cut(credential, "/")
	return id
}

// unwrapInvocation returns the request whose tokens are to be counted.
func unwrapInvocation(body string) (string, error) {
	root, _ := jsontree.Parse(body) // without a root there is no request
	request, err := base64.StdEncoding.DecodeString(root.Get("input", "invokeModel", "body").Str())
	if err != nil || len(request) == 0 {
		return "", broker.Refuse(http.StatusBadRequest, "tokens are counted only for a request in input.invokeModel.body")
	}
	return string(request), nil
}

func wrapInvocation(request string) string {
	return `{"input":{"invokeModel":{"body":"` + base64.StdEncoding.EncodeToString([]byte(request)) + `"}}}`
}
