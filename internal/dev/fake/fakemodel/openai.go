package fakemodel

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

type openAI struct{}

func (openAI) env(url, key string) []string {
	return []string{"OPENAI_BASE_URL=" + url + "/v1", "OPENAI_API_KEY=" + key}
}

func (openAI) key(r *http.Request) string { return bearer(r) }

func (openAI) aside(r *http.Request) object {
	if r.Method == http.MethodGet && r.URL.Path == "/v1/models" {
		return object{"object": "list", "data": []object{}}
	}
	return nil
}

type openAITool struct {
	Type, Name string
	Tools      []openAITool // of a namespace
}

// toolNames lists tools, those of a namespace as NAMESPACE.NAME.
func toolNames(tools []openAITool, prefix string) []string {
	var names []string
	for _, tool := range tools {
		switch {
		case tool.Type == "namespace" && tool.Name == "functions":
			names = append(names, toolNames(tool.Tools, "")...)
		case tool.Type == "namespace":
			names = append(names, toolNames(tool.Tools, tool.Name+".")...)
		case tool.Name == "":
			names = append(names, tool.Type)
		default:
			names = append(names, prefix+tool.Name)
		}
	}
	return names
}

type openAIItem struct {
	Type, Role string
	CallID     string `json:"call_id"`
	Output     blocks
	Tools      []openAITool
}

func (openAI) parse(r *http.Request, body []byte) (conversation, error) {
	if r.Method != http.MethodPost || r.URL.Path != "/v1/responses" {
		return conversation{}, errNoRoute
	}
	var request struct {
		Model  string
		Stream bool
		Tools  []openAITool
		Input  json.RawMessage
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return conversation{}, err
	}
	if request.Model == "" || request.Input == nil {
		return conversation{}, errors.New("model and input are required")
	}
	c := conversation{model: request.Model, stream: request.Stream, tools: toolNames(request.Tools, "")}
	var items []openAIItem
	if request.Input[0] != '"' {
		if err := json.Unmarshal(request.Input, &items); err != nil {
			return c, err
		}
	}
	called := map[string]bool{}
	for _, item := range items {
		c.tools = append(c.tools, toolNames(item.Tools, "")...)
		switch {
		case item.Role == "assistant" || strings.HasSuffix(item.Type, "_call"):
			c.replies++
			called[item.CallID] = true
		case strings.HasSuffix(item.Type, "_call_output"):
			if !called[item.CallID] {
				return c, fmt.Errorf("no tool call found for the output with call_id %q", item.CallID)
			}
			c.results = append(c.results, item.Output.text())
		}
	}
	return c, nil
}

// codeTool is the tool through which Codex's newer models reach the others, in JavaScript.
const codeTool = "exec"

func (openAI) adapt(c conversation, turn Turn) (call, error) {
	made, err := c.plainCall(turn, "exec_command", "cmd")
	if err == nil || !slices.Contains(c.tools, codeTool) {
		return made, err
	}
	code := fmt.Sprintf("const tool = ALL_TOOLS.find(t => t.name.startsWith('mcp') && t.name.endsWith(%s));\n"+
		"text((await tools[tool.name](%s)).content[0].text)", encode("__"+turn.Tool), encode(made.args))
	if turn.Shell != "" {
		made.args["yield_time_ms"] = 30_000
		code = fmt.Sprintf("text((await tools.exec_command(%s)).output)", encode(made.args))
	}
	return call{name: codeTool, args: object{"code": code}}, nil
}

func (openAI) item(c conversation, r reply) object {
	id := fmt.Sprintf("item_%d", c.replies)
	switch {
	case r.call == nil:
		content := []object{{"type": "output_text", "text": r.text, "annotations": []object{}}}
		return object{"type": "message", "id": id, "role": "assistant", "status": "completed", "content": content}
	case r.call.name == codeTool:
		return object{"type": "custom_tool_call", "id": id, "call_id": r.call.id, "name": codeTool, "input": r.call.args["code"]}
	}
	item := object{"type": "function_call", "id": id, "call_id": r.call.id, "name": r.call.name, "arguments": encode(r.call.args), "status": "completed"}
	if namespace, name, ok := strings.Cut(r.call.name, "."); ok {
		item["namespace"], item["name"] = namespace, name
	}
	return item
}

func (o openAI) whole(c conversation, r reply) object {
	return object{
		"id": fmt.Sprintf("resp_%d", c.replies), "object": "response", "created_at": 1, "status": "completed", "model": c.model,
		"output": []object{o.item(c, r)},
		"usage":  object{"input_tokens": InputTokens, "input_tokens_details": object{"cached_tokens": CachedTokens}, "output_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens},
	}
}

func (o openAI) events(c conversation, r reply) []object {
	done := o.whole(c, r)
	created := maps.Clone(done)
	created["status"], created["output"], created["usage"] = "in_progress", []object{}, nil
	events := []object{{"type": "response.created", "response": created}}
	if r.call == nil {
		empty := o.item(c, reply{})
		events = append(events, object{"type": "response.output_item.added", "output_index": 0, "item": empty})
		for _, half := range halves(r.text) {
			events = append(events, object{"type": "response.output_text.delta", "item_id": empty["id"], "output_index": 0, "content_index": 0, "delta": half})
		}
	} else {
		events = append(events, object{"type": "response.output_item.added", "output_index": 0, "item": o.item(c, r)})
	}
	return append(events,
		object{"type": "response.output_item.done", "output_index": 0, "item": o.item(c, r)},
		object{"type": "response.completed", "response": done})
}

func (openAI) failure(status int, message string) object {
	kind := "invalid_request_error"
	if status >= http.StatusInternalServerError {
		kind = "server_error"
	}
	return object{"error": object{"message": message, "type": kind, "param": nil, "code": nil}}
}
