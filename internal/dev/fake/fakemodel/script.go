package fakemodel

import (
	"fmt"
	"slices"
	"strings"
)

// Turn is one reply of the model: text, a shell command or a typed tool's call.
type Turn struct {
	Text  string
	Shell string // a command for the agent's own shell tool
	Tool  string // a tool's name, without the prefix that the agent gives an MCP server's
	Args  map[string]any

	// Decide, if set, makes the turn from the conversation's tool results.
	Decide func(results []string) Turn

	// Faults. The last three strike after the first piece of the reply.
	Status  int             // fail with this status, and Text as the message
	Hold    <-chan struct{} // be slow: send the rest once this is closed
	CutOff  bool            // drop the connection
	Garbage bool            // go on with bytes that are not JSON
}

// Say is a turn that answers with text.
func Say(text string) Turn { return Turn{Text: text} }

// Shell is a turn that runs a command in the agent's shell tool.
func Shell(command string) Turn { return Turn{Shell: command} }

// Call is a turn that calls a tool.
func Call(tool string, args map[string]any) Turn { return Turn{Tool: tool, Args: args} }

// offered finds a tool among those of the request: a real model calls no other.
func (c conversation) offered(tool string) (string, error) {
	for _, name := range c.tools {
		if name == tool || name == "fumehood-"+tool || name == "fumehood_"+tool || strings.HasPrefix(name, "mcp") && (strings.HasSuffix(name, "_"+tool) || strings.HasSuffix(name, "."+tool)) {
			return name, nil
		}
	}
	return "", fmt.Errorf("the script calls %q, but the request offers only %q", tool, c.tools)
}

// plainCall adapts a turn for an agent whose shell tool takes the command in one parameter.
func (c conversation) plainCall(turn Turn, shellTool, commandParam string) (call, error) {
	if turn.Shell != "" && slices.Contains(c.tools, "bash") { // as Copilot CLI and opencode offer it to every model
		turn.Tool, turn.Args = "bash", object{"command": turn.Shell, "description": "Run a command"}
	} else if turn.Shell != "" {
		turn.Tool, turn.Args = shellTool, object{commandParam: turn.Shell}
	}
	if turn.Args == nil {
		turn.Args = object{}
	}
	name, err := c.offered(turn.Tool)
	return call{name: name, args: turn.Args}, err
}
