package model

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/fumehood/fumehood/internal/broker/jsontree"
)

// openAI covers the Responses API and Chat Completions, which most gateways speak.
func openAI() api {
	return api{
		basePath: "/v1",
		endpoint: openAIEndpoint,
		rules: requestRules{
			opaque: []string{"parameters", "arguments", "schema", "outputschema", "metadata", "clientmetadata"},
			known: keys(`input instructions messages include text store truncation previous_response_id context_management client_metadata
				max_output_tokens max_completion_tokens max_tool_calls parallel_tool_calls functions function_call response_format verbosity prediction
				prompt_cache_key prompt_cache_retention prompt_cache_options safety_identifier n logprobs top_logprobs logit_bias frequency_penalty presence_penalty
				modalities audio encoding_format dimensions`),
			stored:   []string{"prompt", "conversation", "background"},
			trimTool: trimOpenAITool,
		},
		results: openAIResults,
		read:    readOpenAI,
		errorBody: func(_ int, message string) object {
			return object{"error": object{"message": message, "type": "invalid_request_error", "param": nil, "code": nil}}
		},
	}
}

func openAIEndpoint(method, path string) endpoint {
	switch method + " " + path {
	case "POST /responses", "POST /responses/compact", "POST /chat/completions", "POST /embeddings":
		return inference
	case "POST /responses/input_tokens":
		return counting
	}
	if method == http.MethodGet && isModelListing(path, "/models") {
		return listing
	}
	return notInference
}

func trimOpenAITool(tool *jsontree.Node) ([]string, bool) {
	kind := tool.Get("type").Str()
	switch kind {
	case "function", "custom": // a gateway passes {"type": "function", "googleSearch": {}} on
		if cmp.Or(tool.Get(kind), tool).Get("name").IsString() {
			return nil, true
		}
	case "namespace", "tool_search", "local_shell", "apply_patch", "computer", "computer_use_preview":
		return nil, true
	case "shell":
		if where := tool.Get("environment"); !where.IsSet() || where.Get("type").Str() == "local" {
			return nil, true
		}
	}
	return []string{cmp.Or(kind, "a tool without a type")}, false
}

func openAIResults(request *jsontree.Node) (results []toolResult) {
	for _, item := range request.Get("input").List() {
		if strings.HasSuffix(item.Get("type").Str(), "_output") {
			results = append(results, toolResult{id: cmp.Or(item.Get("call_id"), item.Get("id")).Str(), content: cmp.Or(item.Get("output"), item.Get("tools"))})
		}
	}
	for _, message := range request.Get("messages").List() {
		if message.Get("role").Str() == "tool" {
			results = append(results, toolResult{id: message.Get("tool_call_id").Str(), content: message.Get("content")})
		}
	}
	return results
}

func readOpenAI(t *transcript, document *jsontree.Node) {
	response := cmp.Or(document.Get("response"), document)
	if document.Get("type").Str() == "response.output_item.done" {
		readOpenAIItem(t, document.Get("item"))
	}
	for _, item := range response.Get("output").List() {
		readOpenAIItem(t, item)
	}
	for _, choice := range document.Get("choices").List() {
		readChatChoice(t, choice)
	}
	if usage := response.Get("usage"); usage.IsSet() {
		either := func(a, b string) *jsontree.Node { return cmp.Or(usage.Get(a), usage.Get(b)) }
		cached := either("input_tokens_details", "prompt_tokens_details").Get("cached_tokens")
		t.count(either("input_tokens", "prompt_tokens").Count(), cached.Count(), either("output_tokens", "completion_tokens").Count())
		t.settled = true
	}
}

func readOpenAIItem(t *transcript, item *jsontree.Node) {
	if kind := item.Get("type").Str(); strings.HasSuffix(kind, "_call") {
		parameters := cmp.Or(item.Get("arguments"), item.Get("input"), item.Get("action"), item.Get("operation"))
		t.call(cmp.Or(item.Get("call_id"), item.Get("id")).Str(), cmp.Or(item.Get("name").Str(), kind), parameters.Text())
	}
}

func readChatChoice(t *transcript, choice *jsontree.Node) {
	for _, call := range choice.Get("message", "tool_calls").List() {
		tool := cmp.Or(call.Get("function"), call.Get("custom"))
		t.call(call.Get("id").Str(), tool.Get("name").Str(), cmp.Or(tool.Get("arguments"), tool.Get("input")).Text())
	}
	for _, call := range choice.Get("delta", "tool_calls").List() {
		c := t.open(choice.Get("index").Count()<<32 | call.Get("index").Count())
		tool := cmp.Or(call.Get("function"), call.Get("custom"))
		c.id, c.name = cmp.Or(c.id, call.Get("id").Str()), cmp.Or(c.name, tool.Get("name").Str())
		c.pieces.WriteString(cmp.Or(tool.Get("arguments"), tool.Get("input")).Str())
	}
	if choice.Get("finish_reason").Str() != "" {
		t.closeAll()
	}
}
