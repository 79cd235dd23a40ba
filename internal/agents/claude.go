package agents

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"strconv"
)

func configureClaude(s Setup) Launch {
	// Of the ways to ignore a checkout's settings only --setting-sources is
	// whole: --safe-mode still runs its apiKeyHelper.
	args := []string{"--print", "--setting-sources", "user", "--strict-mcp-config", "--disable-slash-commands"}
	files := map[string]string{}
	if url := s.toolsURL(); url != "" {
		const servers = ".claude/fumehood-mcp.json"
		files[servers] = object{"mcpServers": object{toolServer: object{"type": "http", "url": url}}}.json()
		args = append(args, "--tools", "", "--mcp-config", path.Join(s.Home, servers))
	} else {
		// The rest reach the web, or take findings that never reach the answer.
		args = append(args, "--tools", "Agent,Bash,Edit,Glob,Grep,Read,Write")
	}
	if s.Model != "" {
		args = append(args, "--model="+s.Model)
	}
	args = append(args, "--dangerously-skip-permissions", "--no-session-persistence", "--output-format", "stream-json", "--verbose")
	return Launch{
		Argv:  slices.Concat(args, s.Args),
		Dir:   s.Workspace,
		Files: files,
		Env: []string{
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
			"CLAUDE_CODE_DISABLE_CLAUDE_MDS=1",
			"CLAUDE_CODE_TMPDIR=" + cmp.Or(s.getenv("TMPDIR"), "/tmp"),
			"ENABLE_TOOL_SEARCH=false",
			"IS_SANDBOX=1", // or it refuses uid 0, which the landlock tier cannot leave
			"MCP_TOOL_TIMEOUT=" + strconv.Itoa(toolTimeout*1000),
		},
	}
}

func readClaude(t *Transcript, line []byte) error {
	var event struct {
		Type, Subtype, Result string
		IsError               bool `json:"is_error"`
		Message               json.RawMessage
	}
	if err := json.Unmarshal(line, &event); err != nil {
		return err
	}
	switch {
	case event.Type == "assistant":
		var message struct {
			Content []struct {
				Type, Name string
				Input      json.RawMessage
			}
		}
		if err := json.Unmarshal(event.Message, &message); err != nil {
			return err
		}
		for _, block := range message.Content {
			if block.Type == "tool_use" {
				t.called(block.Name, string(block.Input))
			}
		}
	case event.Type == "result" && event.IsError:
		t.failed(cmp.Or(event.Result, event.Subtype))
	case event.Type == "result":
		t.said(event.Result)
		t.finished()
	}
	return nil
}
