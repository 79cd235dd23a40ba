package model

import (
	"cmp"
	"net/http"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/jsontree"
)

func anthropic() api {
	return api{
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
func trimAnthropicTool(tool *jsontree.Node) ([]string, bool) {
	kind := tool.Get("type")
	own := !kind.IsSet() || kind.Str() == "custom" || broker.HasAnyPrefix(kind.Str(), "bash_2", "text_editor_2", "computer_2", "memory_2", "tool_search_tool_")
	if own && (kind.IsSet() || tool.Get("name").IsString()) { // a gateway passes {"googleSearch": {}} on
		return nil, true
	}
	return []string{cmp.Or(kind.Text(), "a tool without a name")}, false
}

func anthropicResults(request *jsontree.Node) (results []toolResult) {
	for _, message := range request.Get("messages").List() {
		for _, block := range message.Get("content").List() {
			if block.Get("type").Str() == "tool_result" {
				results = append(results, toolResult{id: block.Get("tool_use_id").Str(), content: block.Get("content"), failed: block.Get("is_error").IsSet()})
			}
		}
	}
	return results
}

func readAnthropic(t *transcript, document *jsontree.Node) {
	index := document.Get("index").Count()
	switch document.Get("type").Str() {
	case "message":
		for _, block := range document.Get("content").List() {
			if block.Get("type").Str() == "tool_use" {
				t.call(block.Get("id").Str(), block.Get("name").Str(), block.Get("input").Text())
			}
		}
		fallthrough
	case "message_delta":
		countAnthropic(t, document.Get("usage"))
		t.settled = document.Get("usage").IsSet()
	case "message_start":
		countAnthropic(t, document.Get("message", "usage"))
	case "content_block_start":
		if block := document.Get("content_block"); block.Get("type").Str() == "tool_use" {
			c := t.open(index)
			c.id, c.name, c.initial = block.Get("id").Str(), block.Get("name").Str(), block.Get("input").Text()
		}
	case "content_block_delta":
		if c := t.partial[index]; c != nil {
			c.pieces.WriteString(document.Get("delta", "partial_json").Str())
		}
	case "content_block_stop":
		t.close(index)
	}
}

func countAnthropic(t *transcript, usage *jsontree.Node) {
	cached := usage.Get("cache_read_input_tokens").Count()
	t.count(usage.Get("input_tokens").Count()+usage.Get("cache_creation_input_tokens").Count()+cached, cached, usage.Get("output_tokens").Count())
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
