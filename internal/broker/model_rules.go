package broker

import (
	"net/http"
	"slices"
	"strings"
)

// requestRules keep a model request from making the provider reach out, which
// the sandbox would not see. They apply at every depth, since the APIs keep
// gaining places for tools and content. Keys are written folded.
type requestRules struct {
	// opaque are the keys whose values are the agent's own data, such as a
	// tool's schema, in which no provider acts on anything.
	opaque []string
	// remote are the top-level keys to remove.
	remote []string
	// stored are the top-level keys that bring in tools or content which the
	// provider keeps, and we cannot see.
	stored []string
	// trimTool returns the names of what must go from a declared tool, and
	// whether any of the tool is left.
	trimTool func(tool *node) (removed []string, keep bool)
	// fetches reports whether a member makes the provider load content.
	fetches func(member *node) bool
}

// Some gateways let the body choose the upstream or the key.
var gatewayOverrides = []string{"apibase", "baseurl", "apikey", "headers", "extraheaders", "extrabody", "litellmparams", "userconfig"}

// apply edits the request and returns the names of what it removed.
func (rules *requestRules) apply(request *node) (removed []string, err error) {
	for _, member := range request.items {
		if member.isSet() && slices.Contains(rules.stored, member.key) {
			return nil, refuse(http.StatusForbidden, "%s relies on what the provider stores, which cannot be checked", member.rawKey)
		}
	}
	request.remove(func(member *node) bool {
		remote := slices.Contains(rules.remote, member.key) || slices.Contains(gatewayOverrides, member.key)
		if remote && member.isSet() && member.raw != "[]" {
			removed = append(removed, unquote(member.rawKey))
		}
		return remote
	})
	before := len(removed)
	if err := rules.walk(request, &removed); err != nil {
		return nil, err
	}
	if len(removed) > before {
		dropDanglingChoice(request)
	}
	return removed, nil
}

func (rules *requestRules) walk(n *node, removed *[]string) error {
	if n.isObject() && hasRepeatedKey(n) {
		return refuse(http.StatusBadRequest, "the body repeats a key, so the provider might read it differently")
	}
	for _, item := range n.items {
		if slices.Contains(rules.opaque, item.key) {
			continue
		}
		if item.key == "tools" && item.isSet() {
			rules.trimTools(item, removed)
		}
		if n.isObject() && rules.fetches(item) {
			return refuse(http.StatusForbidden, "%.40s would make the provider fetch content; send the content itself", item.rawKey).raising(ReachOutAlert)
		}
		if err := rules.walk(item, removed); err != nil {
			return err
		}
	}
	return nil
}

func (rules *requestRules) trimTools(tools *node, removed *[]string) {
	if !tools.isArray() { // Gemini takes one tool for a list of one
		only := *tools
		tools.raw, tools.items = "[]", []*node{&only}
	}
	tools.remove(func(tool *node) bool {
		names, keep := []string{"a malformed tool"}, false
		if tool.isObject() {
			names, keep = rules.trimTool(tool)
		}
		*removed = append(*removed, names...)
		return !keep
	})
}

// dropDanglingChoice removes a demand for a tool that has gone, which the
// provider would reject.
func dropDanglingChoice(request *node) {
	tools, choice := request.get("tools").list(), request.get("tool_choice")
	forced := choice.isObject() && !slices.Contains([]string{"auto", "any", "none", "function", "custom", "allowed_tools"}, choice.get("type").str())
	dangling := forced && !slices.ContainsFunc(tools, func(tool *node) bool {
		return tool.get("type").str() == choice.get("type").str() || choice.get("name") != nil && tool.get("name").str() == choice.get("name").str()
	})
	noTools := request.get("tools") != nil && len(tools) == 0
	request.remove(func(member *node) bool {
		return member == choice && dangling || noTools && slices.Contains([]string{"tools", "toolchoice", "toolconfig", "paralleltoolcalls"}, member.key)
	})
}

func hasRepeatedKey(object *node) bool {
	keys := make([]string, 0, 16)
	for _, member := range object.items {
		keys = append(keys, member.key)
	}
	slices.Sort(keys)
	return len(slices.Compact(keys)) < len(object.items)
}

func isInline(address *node) bool { return strings.HasPrefix(address.str(), "data:") }
