package agents

import (
	"encoding/json"
	"path"
	"slices"

	"github.com/pelletier/go-toml/v2"
)

func configureCodex(s Setup) Launch {
	features := object{}
	for _, name := range []string{"apps", "hooks", "image_generation", "plugins", "unbounded_connection_retries"} {
		features[name] = false
	}
	config := object{
		// Codex ignores OPENAI_BASE_URL.
		"model_provider": "fumehood",
		"model_providers": object{"fumehood": object{
			"name": "Fumehood", "base_url": s.getenv(s.api.baseURL), "env_key": s.api.key, "wire_api": "responses",
		}},
		"analytics":                   object{"enabled": false},
		"check_for_update_on_startup": false,
		"web_search":                  "disabled",
		"features":                    features,
		// A login shell would replace PATH, and gh needs its placeholder token.
		"allow_login_shell":        false,
		"shell_environment_policy": object{"ignore_default_excludes": true},
		// Nothing from the checkout: no configuration, AGENTS.md or skills.
		"projects":              object{s.Workspace: object{"trust_level": "untrusted"}},
		"project_doc_max_bytes": 0,
		"skills":                object{"include_instructions": false},
	}
	if s.Model != "" {
		config["model"] = s.Model
	}
	if url := s.toolsURL(); url != "" {
		features["shell_tool"], features["view_image"] = false, false
		config["agents"] = object{"enabled": false}
		config["mcp_servers"] = object{toolServer: object{"url": url, "required": true, "tool_timeout_sec": toolTimeout}}
	}
	text, err := toml.Marshal(config)
	if err != nil {
		panic(err) // it holds only strings, numbers and booleans
	}
	args := []string{"exec", "--dangerously-bypass-approvals-and-sandbox", "--ephemeral", "--ignore-rules", "--skip-git-repo-check", "--json"}
	return Launch{
		Argv:  slices.Concat(args, s.Args),
		Dir:   s.Workspace,
		Env:   []string{"CODEX_HOME=" + path.Join(s.Home, ".codex")},
		Files: map[string]string{".codex/config.toml": string(text)},
	}
}

func readCodex(t *Transcript, line []byte) error {
	var event struct {
		Type, Message string
		Error         struct{ Message string }
		Item          struct {
			Type, Text, Message, Command, Tool string
			Arguments                          json.RawMessage
		}
	}
	if err := json.Unmarshal(line, &event); err != nil {
		return err
	}
	switch item := event.Item; event.Type + " " + item.Type {
	case "item.started command_execution":
		t.called("shell", item.Command)
	case "item.started mcp_tool_call":
		t.called(item.Tool, string(item.Arguments))
	case "item.completed agent_message":
		t.said(item.Text)
	case "item.completed error", "error ":
		t.note(item.Message + event.Message)
	case "turn.failed ":
		t.failed(event.Error.Message)
	case "turn.completed ":
		t.finished()
	}
	return nil
}
