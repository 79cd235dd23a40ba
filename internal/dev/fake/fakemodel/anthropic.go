package fakemodel

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

type anthropic struct{}

func (anthropic) env(url, key string) []string {
	return []string{"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=" + key}
}

func (anthropic) key(r *http.Request) string { return cmp.Or(r.Header.Get("X-Api-Key"), bearer(r)) }

func bearer(r *http.Request) string {
	if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
		return token
	}
	return ""
}

func (anthropic) aside(r *http.Request) object {
	switch r.Method + " " + r.URL.Path {
	case "POST /v1/messages/count_tokens":
		return object{"input_tokens": InputTokens}
	case "GET /v1/models":
		return object{"data": []object{}, "has_more": false}
	}
	return nil
}

func (anthropic) parse(r *http.Request, body []byte) (conversation, error) {
	if r.Method != http.MethodPost || r.URL.Path != "/v1/messages" {
		return conversation{}, errNoRoute
	}
	var request struct {
		Model     string
		MaxTokens int `json:"max_tokens"`
		Stream    bool
		Tools     []struct{ Name string }
		Messages  []struct {
			Role    string
			Content blocks
		}
	}
	switch err := json.Unmarshal(body, &request); {
	case err != nil:
		return conversation{}, err
	case r.Header.Get("Anthropic-Version") == "":
		return conversation{}, errors.New("the anthropic-version header is required")
	case request.Model == "" || request.MaxTokens < 1 || len(request.Messages) == 0:
		return conversation{}, errors.New("model, max_tokens and messages are required")
	}
	c := conversation{model: request.Model, stream: request.Stream}
	for _, tool := range request.Tools {
		c.tools = append(c.tools, tool.Name)
	}
	called := map[string]bool{}
	for _, message := range request.Messages {
		if message.Role == "assistant" {
			c.replies++
		}
		for _, part := range message.Content {
			switch part.Type {
			case "tool_use":
				called[part.ID] = true
			case "tool_result":
				if !called[part.ToolUseID] {
					return c, fmt.Errorf("the tool_result for %q follows no tool_use", part.ToolUseID)
				}
				c.results = append(c.results, part.Content.text())
			}
		}
	}
	return c, nil
}

func (anthropic) adapt(c conversation, turn Turn) (call, error) {
	return c.plainCall(turn, "Bash", "command")
}

func (anthropic) whole(c conversation, r reply) object {
	content, stop := object{"type": "text", "text": r.text}, "end_turn"
	if r.call != nil {
		content, stop = object{"type": "tool_use", "id": r.call.id, "name": r.call.name, "input": r.call.args}, "tool_use"
	}
	return object{
		"id": fmt.Sprintf("msg_%d", c.replies), "type": "message", "role": "assistant", "model": c.model,
		"content": []object{content}, "stop_reason": stop, "stop_sequence": nil,
		"usage": object{"input_tokens": InputTokens - CachedTokens, "cache_read_input_tokens": CachedTokens, "output_tokens": OutputTokens},
	}
}

func (a anthropic) events(c conversation, r reply) []object {
	start := a.whole(c, r)
	stop := start["stop_reason"]
	start["content"], start["stop_reason"] = []object{}, nil
	start["usage"] = object{"input_tokens": InputTokens - CachedTokens, "cache_read_input_tokens": CachedTokens, "output_tokens": 1}

	opening, kind, field, text := object{"type": "text", "text": ""}, "text_delta", "text", r.text
	if r.call != nil {
		opening = object{"type": "tool_use", "id": r.call.id, "name": r.call.name, "input": object{}}
		kind, field, text = "input_json_delta", "partial_json", encode(r.call.args)
	}
	events := []object{
		{"type": "message_start", "message": start},
		{"type": "content_block_start", "index": 0, "content_block": opening},
		{"type": "ping"},
	}
	for _, half := range halves(text) {
		events = append(events, object{"type": "content_block_delta", "index": 0, "delta": object{"type": kind, field: half}})
	}
	return append(events,
		object{"type": "content_block_stop", "index": 0},
		object{"type": "message_delta", "delta": object{"stop_reason": stop, "stop_sequence": nil}, "usage": object{"output_tokens": OutputTokens}},
		object{"type": "message_stop"})
}

func (anthropic) failure(status int, message string) object {
	kind := map[int]string{
		http.StatusBadRequest:      "invalid_request_error",
		http.StatusUnauthorized:    "authentication_error",
		http.StatusForbidden:       "permission_error",
		http.StatusNotFound:        "not_found_error",
		http.StatusTooManyRequests: "rate_limit_error",
	}[status]
	return object{"type": "error", "error": object{"type": cmp.Or(kind, "api_error"), "message": message}}
}
