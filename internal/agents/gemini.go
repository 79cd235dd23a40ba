package agents

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
)

func configureGemini(s Setup) Launch {
	// Gemini loads GEMINI.md, .env and skills from any directory that it is
	// given, so it starts in an empty one. Its file tools do not leave that
	// directory, which leaves the shell.

	// Node queues what a pipe does not take at once, and Gemini exits without
	// waiting for that. After a long tool result, its answer would be lost.
	const blockingStdout = ".gemini/blocking-stdout.cjs"
	tools := object{"core": []string{"run_shell_command"}, "useRipgrep": false, "shell": object{"enableInteractiveShell": false}}
	login := "gemini-api-key"
	if s.cloud == "vertex" {
		login = "vertex-ai"
	}
	settings := object{
		"security":     object{"auth": object{"selectedType": login}},
		"privacy":      object{"usageStatisticsEnabled": false},
		"general":      object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
		"model":        object{"name": cmp.Or(s.Model, "flash")}, // free keys have no quota for Pro, which "auto" may choose
		"skills":       object{"enabled": false},
		"hooksConfig":  object{"enabled": false},
		"experimental": object{"enableAgents": false},
		"tools":        tools,
	}
	if url := s.toolsURL(); url != "" {
		tools["core"] = []string{"mcp_" + toolServer + "_*"}
		settings["mcpServers"] = object{toolServer: object{"httpUrl": url, "trust": true, "timeout": toolTimeout * 1000}}
	}
	return Launch{
		Argv: slices.Concat([]string{"--yolo", "--skip-trust", "--output-format", "stream-json"}, s.Args),
		Dir:  path.Join(s.Home, emptyDir),
		Env: []string{
			"GEMINI_CLI_NO_RELAUNCH=true",
			"GEMINI_CLI_TRUST_WORKSPACE=true",
			fmt.Sprintf("NODE_OPTIONS=%s --require=%q", s.getenv("NODE_OPTIONS"), path.Join(s.Home, blockingStdout)),
			"GITHUB_SHA=", // when it is set, Gemini hides the broker's address from its shell
		},
		Files: map[string]string{".gemini/settings.json": settings.json(), emptyDir + "/.keep": "", blockingStdout: "process.stdout._handle?.setBlocking?.(true)\n"},
	}
}

func readGemini(t *Transcript, line []byte) error {
	var event struct {
		Type, Role, Content, Status, Message string
		ToolName                             string `json:"tool_name"`
		Parameters                           json.RawMessage
		Error                                struct{ Message string }
	}
	if err := json.Unmarshal(line, &event); err != nil {
		return err
	}
	switch {
	case event.Type == "tool_use":
		t.called(event.ToolName, string(event.Parameters))
	case event.Type == "message" && event.Role == "assistant":
		t.continued(event.Content)
	case event.Type == "error":
		t.note(event.Message)
	case event.Type == "result" && event.Status != "success":
		t.failed(event.Error.Message)
	case event.Type == "result":
		t.finished()
	}
	return nil
}
