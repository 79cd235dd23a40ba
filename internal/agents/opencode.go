package agents

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strings"
)

func configureOpencode(s Setup) Launch {
	api := s.api
	if s.cloud == "bedrock" && s.provider == "anthropic" {
		api.vendor = "amazon-bedrock" // it speaks Converse there
	}
	provider := object{"options": object{"baseURL": s.getenv(api.baseURL) + api.version, "apiKey": s.getenv(api.key)}}
	permission := object{"*": "deny"}
	config := object{
		"enabled_providers": []string{api.vendor}, "provider": object{api.vendor: provider}, "permission": permission,
		"autoupdate": false, "share": "disabled", "snapshot": false, "lsp": false, "formatter": false,
	}
	if model := strings.TrimPrefix(s.Model, api.vendor+"/"); model != "" {
		provider["models"] = object{model: object{}} // or it refuses one that its own list lacks
		config["model"] = api.vendor + "/" + model
	}
	if url := s.toolsURL(); url != "" {
		permission[toolServer+"_*"] = "allow"
		config["mcp"] = object{toolServer: object{"type": "remote", "url": url, "oauth": false, "timeout": toolTimeout * 1000}}
	} else {
		// Its grep and glob would download ripgrep; the shell has both.
		for _, name := range []string{"bash", "read", "edit", "external_directory"} {
			permission[name] = "allow"
		}
	}
	env := []string{"OPENCODE_CONFIG=" + path.Join(s.Home, ".opencode.json"), "SHELL=bash"}
	for _, name := range []string{"PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS", "DEFAULT_PLUGINS", "MODELS_FETCH", "LSP_DOWNLOAD", "AUTOUPDATE"} {
		env = append(env, "OPENCODE_DISABLE_"+name+"=true")
	}
	return Launch{
		// With a title given, it asks no second model for one.
		Argv: slices.Concat([]string{"run", "--pure", "--title", "Review", "--format", "json"}, s.Args),
		Dir:  path.Join(s.Home, emptyDir), // beneath the one that it starts in, reading a file loads the AGENTS.md beside it
		Env:  env,
		Files: map[string]string{
			".opencode.json": config.json(), emptyDir + "/.keep": "",
			// Without these it asks npm for a library that only plugins use.
			".config/opencode/node_modules/.keep": "",
			".config/opencode/package-lock.json":  `{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}`,
		},
	}
}

func readOpencode(t *Transcript, line []byte) error {
	var event struct {
		Type string
		Part struct {
			Text, Tool, Reason string
			State              struct{ Input json.RawMessage }
		}
		Error struct {
			Name string
			Data struct{ Message string }
		}
	}
	if err := json.Unmarshal(line, &event); err != nil {
		return err
	}
	switch part := event.Part; event.Type {
	case "tool_use":
		t.called(part.Tool, string(part.State.Input))
	case "step_start":
		t.began()
	case "text":
		t.continued(part.Text)
	case "error":
		t.failed(cmp.Or(event.Error.Data.Message, event.Error.Name))
	case "step_finish":
		if part.Reason == "stop" {
			t.finished()
		}
	}
	return nil
}
