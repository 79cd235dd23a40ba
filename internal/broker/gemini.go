package broker

import (
	"net/http"
	"strings"
)

func gemini() provider {
	return provider{
		name:         "gemini",
		keyVariables: []string{"GEMINI_API_KEY", "GOOGLE_API_KEY"},
		urlVariable:  "GOOGLE_GEMINI_BASE_URL",
		defaultURL:   "https://generativelanguage.googleapis.com",
		authorize:    func(header http.Header, _, key string) { header.Set("X-Goog-Api-Key", key) },
		endpoint:     geminiEndpoint,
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
	version, path := cutSegment(path)
	path, action, _ := strings.Cut(path, ":")
	if version != "v1" && version != "v1beta" && version != "v1alpha" || !isModelListing(path, "/models") {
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
func trimGeminiTool(tool *node) (removed []string, keep bool) {
	tool.remove(func(member *node) bool {
		if member.key == "functiondeclarations" || member.raw == "null" {
			return false
		}
		removed = append(removed, unquote(member.rawKey))
		return true
	})
	return removed, removed == nil || tool.get("functionDeclarations").isSet()
}

func geminiResults(request *node) (results []toolUse) {
	for _, content := range request.get("contents").list() {
		for _, part := range content.get("parts").list() {
			if r := part.get("functionResponse"); r.isSet() {
				results = append(results, toolUse{r.get("id").str(), r.get("name").str(), r.get("response"), r.get("response", "error").isSet()})
			}
		}
	}
	return results
}

func readGemini(t *transcript, document *node) {
	for _, candidate := range document.get("candidates").list() {
		for _, part := range candidate.get("content", "parts").list() {
			if call := part.get("functionCall"); call.isSet() {
				t.call(call.get("id").str(), call.get("name").str(), call.get("args").text())
			}
		}
	}
	if usage := document.get("usageMetadata"); usage.isSet() {
		output := usage.get("candidatesTokenCount").count() + usage.get("thoughtsTokenCount").count()
		t.count(usage.get("promptTokenCount").count(), output)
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
