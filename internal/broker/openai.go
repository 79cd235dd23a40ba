package broker

import (
	"cmp"
	"net/http"
	"strings"
)

// openAI covers the Responses API and Chat Completions, which most gateways speak.
func openAI() provider {
	return provider{
		name:         "openai",
		keyVariables: []string{"OPENAI_API_KEY", "CODEX_API_KEY"},
		urlVariable:  "OPENAI_BASE_URL",
		defaultURL:   "https://api.openai.com/v1",
		basePath:     "/v1",
		authorize:    func(header http.Header, _, key string) { header.Set("Authorization", "Bearer "+key) },
		endpoint:     openAIEndpoint,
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

func trimOpenAITool(tool *node) ([]string, bool) {
	kind := tool.get("type").str()
	switch kind {
	case "function", "custom": // a gateway passes {"type": "function", "googleSearch": {}} on
		if cmp.Or(tool.get(kind), tool).get("name").isString() {
			return nil, true
		}
	case "namespace", "tool_search", "local_shell", "apply_patch", "computer", "computer_use_preview":
		return nil, true
	case "shell":
		if where := tool.get("environment"); !where.isSet() || where.get("type").str() == "local" {
			return nil, true
		}
	}
	return []string{cmp.Or(kind, "a tool without a type")}, false
}

func openAIResults(request *node) (results []toolUse) {
	for _, item := range request.get("input").list() {
		if strings.HasSuffix(item.get("type").str(), "_output") {
			results = append(results, toolUse{id: cmp.Or(item.get("call_id"), item.get("id")).str(), content: cmp.Or(item.get("output"), item.get("tools"))})
		}
	}
	for _, message := range request.get("messages").list() {
		if message.get("role").str() == "tool" {
			results = append(results, toolUse{id: message.get("tool_call_id").str(), content: message.get("content")})
		}
	}
	return results
}

func readOpenAI(t *transcript, document *node) {
	response := cmp.Or(document.get("response"), document)
	if document.get("type").str() == "response.output_item.done" {
		readOpenAIItem(t, document.get("item"))
	}
	for _, item := range response.get("output").list() {
		readOpenAIItem(t, item)
	}
	for _, choice := range document.get("choices").list() {
		readChatChoice(t, choice)
	}
	if usage := response.get("usage"); usage.isSet() {
		t.count(cmp.Or(usage.get("input_tokens"), usage.get("prompt_tokens")).count(), cmp.Or(usage.get("output_tokens"), usage.get("completion_tokens")).count())
		t.settled = true
	}
}

func readOpenAIItem(t *transcript, item *node) {
	if kind := item.get("type").str(); strings.HasSuffix(kind, "_call") {
		parameters := cmp.Or(item.get("arguments"), item.get("input"), item.get("action"), item.get("operation"))
		t.call(cmp.Or(item.get("call_id"), item.get("id")).str(), cmp.Or(item.get("name").str(), kind), parameters.text())
	}
}

func readChatChoice(t *transcript, choice *node) {
	for _, call := range choice.get("message", "tool_calls").list() {
		tool := cmp.Or(call.get("function"), call.get("custom"))
		t.call(call.get("id").str(), tool.get("name").str(), cmp.Or(tool.get("arguments"), tool.get("input")).text())
	}
	for _, call := range choice.get("delta", "tool_calls").list() {
		c := t.open(choice.get("index").count()<<32 | call.get("index").count())
		tool := cmp.Or(call.get("function"), call.get("custom"))
		c.id, c.name = cmp.Or(c.id, call.get("id").str()), cmp.Or(c.name, tool.get("name").str())
		c.pieces.WriteString(cmp.Or(tool.get("arguments"), tool.get("input")).str())
	}
	if choice.get("finish_reason").str() != "" {
		t.closeAll()
	}
}
