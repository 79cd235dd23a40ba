package model

import "github.com/fumehood/fumehood/internal/broker/jsontree"

// converse is Bedrock's own protocol, which is the same for all its models.
func converse() api {
	const passedToTheModel = "additionalModelRequestFields"
	return api{
		rules: requestRules{
			opaque: []string{"input", "inputschema", "json", "schema", "requestmetadata"},
			known: keys(`messages system inferenceConfig toolConfig guardrailConfig performanceConfig outputConfig requestMetadata
				additionalModelResponseFieldPaths ` + passedToTheModel),
			within:   map[string][]string{passedToTheModel: keys(`anthropic_beta context_management output_config reasoning_config inferenceConfig`)},
			stored:   []string{"promptvariables"},
			trimTool: trimConverseTool,
		},
		results:   converseResults,
		read:      readConverse,
		errorBody: bedrockError,
	}
}

// trimConverseTool keeps the agent's own tools. A system tool runs at Amazon.
func trimConverseTool(tool *jsontree.Node) ([]string, bool) {
	if spec := tool.Get("toolSpec"); len(tool.Items) == 1 && (spec.IsObject() && !spec.Get("type").IsSet() || tool.Get("cachePoint").IsObject()) {
		return nil, true
	}
	return []string{"a tool without a toolSpec"}, false
}

func converseResults(request *jsontree.Node) (results []toolResult) {
	for _, message := range request.Get("messages").List() {
		for _, block := range message.Get("content").List() {
			if r := block.Get("toolResult"); r.IsSet() {
				results = append(results, toolResult{id: r.Get("toolUseId").Str(), content: r.Get("content"), failed: r.Get("status").Str() == "error"})
			}
		}
	}
	return results
}

// readConverse takes a whole reply, or an event under the name of its type.
func readConverse(t *transcript, document *jsontree.Node) {
	for _, block := range document.Get("output", "message", "content").List() {
		if use := block.Get("toolUse"); use.IsSet() {
			t.call(use.Get("toolUseId").Str(), use.Get("name").Str(), use.Get("input").Text())
		}
	}
	index := func(event string) int64 { return document.Get(event, "contentBlockIndex").Count() }
	if use := document.Get("contentBlockStart", "start", "toolUse"); use.IsSet() {
		c := t.open(index("contentBlockStart"))
		c.id, c.name, c.initial = use.Get("toolUseId").Str(), use.Get("name").Str(), "{}"
	}
	if c := t.partial[index("contentBlockDelta")]; c != nil {
		c.pieces.WriteString(document.Get("contentBlockDelta", "delta", "toolUse", "input").Str())
	}
	if document.Get("contentBlockStop").IsSet() {
		t.close(index("contentBlockStop"))
	}
	for _, usage := range []*jsontree.Node{document.Get("usage"), document.Get("metadata", "usage")} {
		if usage.IsSet() {
			cached := usage.Get("cacheReadInputTokens").Count()
			t.count(usage.Get("inputTokens").Count()+usage.Get("cacheWriteInputTokens").Count()+cached, cached, usage.Get("outputTokens").Count())
			t.settled = true
		}
	}
}
