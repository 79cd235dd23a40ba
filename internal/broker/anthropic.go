package broker

import (
	"cmp"
	"net/http"
)

func anthropic() provider {
	return provider{
		name:         "anthropic",
		keyVariables: []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"},
		urlVariable:  "ANTHROPIC_BASE_URL",
		defaultURL:   "https://api.anthropic.com",
		authorize: func(header http.Header, variable, key string) {
			if variable == "ANTHROPIC_AUTH_TOKEN" {
				header.Set("Authorization", "Bearer "+key)
			} else {
				header.Set("X-Api-Key", key)
			}
		},
		endpoint: anthropicEndpoint,
		rules: requestRules{
			opaque:   []string{"input", "inputschema", "inputexamples", "schema", "metadata"},
			known:    keys(`messages system stop_sequences context_management output_config output_format inference_geo speed anthropic_version anthropic_beta`),
			trimTool: trimAnthropicTool,
		},
		results:   anthropicResults,
		read:      readAnthropic,
		errorBody: anthropicError,
	}
}

func anthropicEndpoint(method, path string) endpoint {
	switch {
	case method == http.MethodPost && path == "/v1/messages":
		return inference
	case method == http.MethodPost && path == "/v1/messages/count_tokens":
		return counting
	case method == http.MethodGet && isModelListing(path, "/v1/models"):
		return listing
	}
	return notInference
}

// trimAnthropicTool keeps the tools that the agent runs, and the search among those.
func trimAnthropicTool(tool *node) ([]string, bool) {
	kind := tool.get("type")
	own := !kind.isSet() || kind.str() == "custom" || hasAnyPrefix(kind.str(), "bash_2", "text_editor_2", "computer_2", "memory_2", "tool_search_tool_")
	if own && (kind.isSet() || tool.get("name").isString()) { // a gateway passes {"googleSearch": {}} on
		return nil, true
	}
	return []string{cmp.Or(kind.text(), "a tool without a name")}, false
}

func anthropicResults(request *node) (results []toolUse) {
	for _, message := range request.get("messages").list() {
		for _, block := range message.get("content").list() {
			if block.get("type").str() == "tool_result" {
				results = append(results, toolUse{id: block.get("tool_use_id").str(), content: block.get("content"), failed: block.get("is_error").isSet()})
			}
		}
	}
	return results
}

func readAnthropic(t *transcript, document *node) {
	index := document.get("index").count()
	switch document.get("type").str() {
	case "message":
		for _, block := range document.get("content").list() {
			if block.get("type").str() == "tool_use" {
				t.call(block.get("id").str(), block.get("name").str(), block.get("input").text())
			}
		}
		fallthrough
	case "message_delta":
		countAnthropic(t, document.get("usage"))
		t.settled = document.get("usage").isSet()
	case "message_start":
		countAnthropic(t, document.get("message", "usage"))
	case "content_block_start":
		if block := document.get("content_block"); block.get("type").str() == "tool_use" {
			c := t.open(index)
			c.id, c.name, c.initial = block.get("id").str(), block.get("name").str(), block.get("input").text()
		}
	case "content_block_delta":
		if c := t.partial[index]; c != nil {
			c.pieces.WriteString(document.get("delta", "partial_json").str())
		}
	case "content_block_stop":
		t.close(index)
	}
}

func countAnthropic(t *transcript, usage *node) {
	cached := usage.get("cache_creation_input_tokens").count() + usage.get("cache_read_input_tokens").count()
	t.count(usage.get("input_tokens").count()+cached, usage.get("output_tokens").count())
}

func anthropicError(status int, message string) object {
	kind := "invalid_request_error"
	switch status {
	case http.StatusUnauthorized:
		kind = "authentication_error"
	case http.StatusForbidden:
		kind = "permission_error"
	case http.StatusBadGateway:
		kind = "api_error"
	}
	return object{"type": "error", "error": object{"type": kind, "message": message}}
}
