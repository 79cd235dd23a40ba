package fakemodel

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
)

type gemini struct{}

func (gemini) env(url, key string) []string {
	return []string{"GOOGLE_GEMINI_BASE_URL=" + url, "GEMINI_API_KEY=" + key}
}

func (gemini) key(r *http.Request) string {
	return cmp.Or(r.Header.Get("X-Goog-Api-Key"), r.URL.Query().Get("key"))
}

// route splits POST /v1beta/models/MODEL:METHOD.
func (gemini) route(r *http.Request) (model, method string) {
	if rest, ok := strings.CutPrefix(r.URL.Path, "/v1beta/models/"); ok && r.Method == http.MethodPost {
		model, method, _ = strings.Cut(rest, ":")
	}
	return model, method
}

func (g gemini) aside(r *http.Request) object {
	if _, method := g.route(r); method == "countTokens" {
		return object{"totalTokens": InputTokens}
	}
	return nil
}

func (g gemini) parse(r *http.Request, body []byte) (conversation, error) {
	model, method := g.route(r)
	c := conversation{model: model, stream: method == "streamGenerateContent" && r.URL.Query().Get("alt") == "sse"}
	if !c.stream && method != "generateContent" {
		return c, errNoRoute
	}
	var request struct {
		Tools    []struct{ FunctionDeclarations []struct{ Name string } }
		Contents []struct {
			Role  string
			Parts []struct {
				FunctionResponse *struct {
					Response struct{ Output, Content, Error string }
				}
			}
		}
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return c, err
	}
	if len(request.Contents) == 0 {
		return c, errors.New("contents is not specified")
	}
	for _, tool := range request.Tools {
		for _, function := range tool.FunctionDeclarations {
			c.tools = append(c.tools, function.Name)
		}
	}
	for _, content := range request.Contents {
		if content.Role == "model" {
			c.replies++
		}
		for _, part := range content.Parts {
			if result := part.FunctionResponse; result != nil {
				c.results = append(c.results, result.Response.Output+result.Response.Content+result.Response.Error)
			}
		}
	}
	return c, nil
}

func (gemini) adapt(c conversation, turn Turn) (call, error) {
	return c.plainCall(turn, "run_shell_command", "command")
}

// chunk is a piece of a reply. As at the real service, each carries the usage so far.
func (gemini) chunk(c conversation, part object, last bool) object {
	candidate, output := object{"index": 0, "content": object{"role": "model", "parts": []object{part}}}, 1
	if last {
		candidate["finishReason"], output = "STOP", OutputTokens
	}
	return object{
		"candidates": []object{candidate}, "modelVersion": c.model,
		"usageMetadata": object{"promptTokenCount": InputTokens, "cachedContentTokenCount": CachedTokens, "candidatesTokenCount": output, "totalTokenCount": InputTokens + output},
	}
}

func (gemini) part(r reply) object {
	if r.call != nil {
		return object{"functionCall": object{"name": r.call.name, "args": r.call.args}}
	}
	return object{"text": r.text}
}

func (g gemini) whole(c conversation, r reply) object { return g.chunk(c, g.part(r), true) }

func (g gemini) events(c conversation, r reply) []object {
	if r.call != nil {
		return []object{g.chunk(c, g.part(r), false), g.chunk(c, object{"text": ""}, true)}
	}
	text := halves(r.text)
	return []object{g.chunk(c, object{"text": text[0]}, false), g.chunk(c, object{"text": text[1]}, true)}
}

func (gemini) failure(status int, message string) object {
	kind := map[int]string{
		http.StatusBadRequest:      "INVALID_ARGUMENT",
		http.StatusUnauthorized:    "UNAUTHENTICATED",
		http.StatusForbidden:       "PERMISSION_DENIED",
		http.StatusNotFound:        "NOT_FOUND",
		http.StatusTooManyRequests: "RESOURCE_EXHAUSTED",
	}[status]
	return object{"error": object{"code": status, "message": message, "status": cmp.Or(kind, "INTERNAL")}}
}
