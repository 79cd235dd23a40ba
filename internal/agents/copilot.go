package agents

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
)

// copilotModels are used unless a model is set: with a provider of the user's
// own, Copilot CLI chooses none itself.
var copilotModels = map[string]string{"anthropic": "claude-sonnet-5-5", "openai": "gpt-5.5"}

func configureCopilot(s Setup) Launch {
	// COPILOT_ALLOW_ALL would do the same as these, but also trust the directory.
	args := []string{"--allow-all-tools", "--allow-all-paths", "--allow-all-urls"}
	args = append(args, "--no-custom-instructions", "--disable-builtin-mcps", "--no-ask-user", "--no-auto-update", "--no-remote", "--output-format", "json")
	files := map[string]string{".copilot/settings.json": object{"disableAllHooks": true, "memory": false}.json(), emptyDir + "/.keep": ""}
	if url := s.toolsURL(); url != "" {
		server := object{"type": "http", "url": url, "tools": []string{"*"}, "timeout": toolTimeout * 1000}
		files[".copilot/mcp-config.json"] = object{"mcpServers": object{toolServer: server}}.json()
		args = append(args, "--available-tools="+toolServer)
	} else {
		args = append(args, "--available-tools=bash,read_bash,stop_bash,view,grep,rg,glob,edit,create,apply_patch")
	}
	api := s.api
	return Launch{
		Argv: slices.Concat(args, s.Args),
		Dir:  path.Join(s.Home, emptyDir), // the flags cover only what this release loads from there
		Env: []string{
			"COPILOT_OFFLINE=true",
			"COPILOT_ALLOW_ALL=false",
			"COPILOT_HOME=" + path.Join(s.Home, ".copilot"),
			"COPILOT_MODEL=" + cmp.Or(s.Model, s.getenv("COPILOT_MODEL"), copilotModels[s.provider]),
			"COPILOT_PROVIDER_TYPE=" + s.provider,
			"COPILOT_PROVIDER_BASE_URL=" + s.getenv(api.baseURL),
			"COPILOT_PROVIDER_API_KEY=" + s.getenv(api.key),
			"COPILOT_PROVIDER_WIRE_API=" + cmp.Or(s.getenv("COPILOT_PROVIDER_WIRE_API"), "responses"),
		},
		Files: files,
	}
}

func readCopilot(t *Transcript, line []byte) error {
	var event struct {
		Type, AgentID string
		ExitCode      int
		Data          struct {
			Content, Message, ToolName string
			Arguments                  json.RawMessage
		}
	}
	if err := json.Unmarshal(line, &event); err != nil {
		return err
	}
	switch data := event.Data; event.Type {
	case "tool.execution_start":
		t.called(data.ToolName, string(data.Arguments))
	case "assistant.message":
		t.said(data.Content)
	case "session.error":
		t.failed(data.Message)
	case "result":
		if event.ExitCode == 0 && t.failure == "" {
			t.finished()
		}
	}
	return nil
}
