package fakecloud

import (
	"encoding/json"
	"net/http"

	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
)

type converseRequest struct {
	ToolConfig struct {
		Tools []struct{ ToolSpec struct{ Name string } }
	}
	Messages []struct {
		Role    string
		Content []struct {
			Text       string
			ToolUse    *struct{ ToolUseID string }
			ToolResult *struct {
				ToolUseID string
				Content   []struct{ Text string }
			}
		}
	}
}

func (r converseRequest) asMessages(model string) string {
	var tools, messages []object
	for _, tool := range r.ToolConfig.Tools {
		tools = append(tools, object{"name": tool.ToolSpec.Name})
	}
	for _, message := range r.Messages {
		var content []object
		for _, block := range message.Content {
			switch {
			case block.ToolUse != nil:
				content = append(content, object{"type": "tool_use", "id": block.ToolUse.ToolUseID})
			case block.ToolResult != nil:
				content = append(content, object{"type": "tool_result", "tool_use_id": block.ToolResult.ToolUseID, "content": block.ToolResult.Content})
			default:
				content = append(content, object{"type": "text", "text": block.Text})
			}
		}
		messages = append(messages, object{"role": message.Role, "content": content})
	}
	return encode(object{"model": model, "max_tokens": 1, "tools": tools, "messages": messages})
}

// converse translates Bedrock's own protocol to Anthropic's, and back.
func (c *Cloud) converse(x exchange, model string, stream bool) error {
	var request converseRequest
	if err := json.Unmarshal(x.body, &request); err != nil {
		return refuse(http.StatusBadRequest, "malformed input request: %v", err)
	}
	x.body = []byte(request.asMessages(model))
	x.Header.Set("Anthropic-Version", "2023-06-01")
	resp, err := c.ask(x, fakemodel.Anthropic, "/v1/messages")
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return relay(x.w, resp)
	}
	var reply struct {
		StopReason string `json:"stop_reason"`
		Content    [1]struct {
			Text, ID, Name string
			Input          object
		}
	}
	if err := json.NewDecoder(resp.Body).Decode(&reply); err != nil {
		return err
	}
	said := reply.Content[0]
	block, delta := object{"text": said.Text}, object{"text": said.Text}
	frames := Frame("messageStart", `{"role":"assistant"}`)
	if said.ID != "" {
		block, delta = object{"toolUse": object{"toolUseId": said.ID, "name": said.Name, "input": said.Input}}, object{"toolUse": object{"input": encode(said.Input)}}
		frames = append(frames, Frame("contentBlockStart", encode(object{"contentBlockIndex": 0, "start": object{"toolUse": object{"toolUseId": said.ID, "name": said.Name}}}))...)
	}
	usage := object{
		"inputTokens": fakemodel.InputTokens - fakemodel.CachedTokens, "cacheReadInputTokens": fakemodel.CachedTokens,
		"outputTokens": fakemodel.OutputTokens, "totalTokens": fakemodel.InputTokens + fakemodel.OutputTokens,
	}
	if !stream {
		writeJSON(x.w, http.StatusOK, object{"output": object{"message": object{"role": "assistant", "content": []object{block}}}, "stopReason": reply.StopReason, "usage": usage})
		return nil
	}
	frames = append(frames, Frame("contentBlockDelta", encode(object{"contentBlockIndex": 0, "delta": delta}))...)
	frames = append(frames, Frame("contentBlockStop", `{"contentBlockIndex":0}`)...)
	frames = append(frames, Frame("messageStop", encode(object{"stopReason": reply.StopReason}))...)
	frames = append(frames, Frame("metadata", encode(object{"usage": usage, "metrics": object{"latencyMs": 1}}))...)
	x.w.Header().Set("Content-Type", framesType)
	_, err = x.w.Write(frames)
	return err
}
