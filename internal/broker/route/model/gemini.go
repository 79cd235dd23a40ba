package model

import (
	"net/http"
	"strings"

	"github.com/fumehood/fumehood/internal/broker/jsontree"
)

func gemini() api {
	return api{
		endpoint: geminiEndpoint,
		rules: requestRules{
			opaque:   []string{"args", "response", "functiondeclarations", "responseschema", "responsejsonschema", "labels"},
			stored:   []string{"cachedcontent"},
			trimTool: trimGeminiTool,
			known: keys(`contents system_instruction tool_config generation_config safety_settings labels generate_content_request
				requests content task_type title output_dimensionality`),
		},
		results:   geminiResults,
		read:      readGemini,
		errorBody: geminiError,
	}
}

func geminiEndpoint(method, path string) endpoint {
	version, path, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	path, action, _ := strings.Cut(path, ":")
	if version != "v1" && version != "v1beta" && version != "v1alpha" || !isModelListing(path, "models") {
		return notInference
	}
	switch method + " " + action {
	case "POST generateContent", "POST streamGenerateContent", "POST embedContent", "POST batchEmbedContents":
		return inference
	case "POST countTokens":
		return counting
	case "GET ":
		return listing
	}
	return notInference
}

// trimGeminiTool keeps function declarations; each other member is a tool of Google's.
func trimGeminiTool(tool *jsontree.Node) (removed []string, keep bool) {
	tool.Remove(func(member *jsontree.Node) bool {
		if member.Key == "functiondeclarations" || member.Raw == "null" {
			return false
		}
		removed = append(removed, member.Name())
		return true
	})
	return removed, removed == nil || tool.Get("functionDeclarations").IsSet()
}

func geminiResults(request *jsontree.Node) (results []toolResult) {
	for _, content := range request.Get("contents").List() {
		for _, part := range content.Get("parts").List() {
			if r := part.Get("functionResponse"); r.IsSet() {
				results = append(results, toolResult{r.Get("id").Str(), r.Get("name").Str(), r.Get("response"), r.Get("response", "error").IsSet()})
			}
		}
	}
	return results
}

func readGemini(t *transcript, document *jsontree.Node) {
	for _, candidate := range document.Get("candidates").List() {
		for _, part := range candidate.Get("content", "parts").List() {
			if call := part.Get("functionCall"); call.IsSet() {
				t.call(call.Get("id").Str(), call.Get("name").Str(), call.Get("args").Text())
			}
		}
	}
	if usage := document.Get("usageMetadata"); usage.IsSet() {
		output := usage.Get("candidatesTokenCount").Count() + usage.Get("thoughtsTokenCount").Count()
		t.count(usage.Get("promptTokenCount").Count(), usage.Get("cachedContentTokenCount").Count(), output)
		t.settled = output > 0
	}
}

func geminiError(status int, message string) object {
	kind := "INVALID_ARGUMENT"
	switch status {
	case http.StatusUnauthorized:
		kind = "UNAUTHENTICATED"
	case http.StatusForbidden:
		kind = "PERMISSION_DENIED"
	case http.StatusBadGateway:
		kind = "UNAVAILABLE"
	}
	return object{"error": object{"code": status, "message": message, "status": kind}}
}
