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
	// known are the top-level keys that pass. Any other is removed, since each
	// gateway has its own for searching the web or choosing the upstream.
	known []string
	// stored are the top-level keys that bring in tools or content which the
	// provider keeps, and we cannot see.
	stored []string
	// trimTool returns the names of what must go from a declared tool, and
	// whether any of the tool is left.
	trimTool func(tool *node) (removed []string, keep bool)
}

// commonKeys pass to every provider: they choose a model and tune its sampling.
var commonKeys = keys(`model models provider route transforms usage user session_id metadata stream stream_options service_tier cache_control
	tools tool_choice max_tokens temperature top_p top_k top_a min_p seed stop repetition_penalty
	reasoning reasoning_effort include_reasoning thinking enable_thinking thinking_budget chat_template_kwargs`)

// keys folds a list of keys.
func keys(list string) []string { return strings.Fields(fold(list)) }

// apply edits the request and returns the names of what it removed.
func (rules *requestRules) apply(request *node) (removed []string, err error) {
	for _, member := range request.items {
		if member.isSet() && slices.Contains(rules.stored, member.key) {
			return nil, refuse(http.StatusForbidden, "%s relies on what the provider stores, which cannot be checked", member.rawKey)
		}
	}
	request.remove(func(member *node) bool {
		unknown := !slices.Contains(rules.known, member.key) && !slices.Contains(commonKeys, member.key)
		if unknown && member.isSet() && member.raw != "[]" {
			removed = append(removed, unquote(member.rawKey))
		}
		return unknown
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
		if (item.key == "model" || item.key == "models") && namesSearchingModel(item) {
			return errSearchingModel()
		}
		if n.isObject() && fetches(item) {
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

// fetches reports whether a member makes the provider load content. Gateways
// translate between the APIs, so each one's spelling counts in all of them.
func fetches(member *node) bool {
	switch {
	case !member.isSet():
		return false
	case member.key == "source": // a string here only labels a search result
		return member.isObject() && !slices.Contains([]string{"base64", "text", "content"}, member.get("type").str())
	case member.key == "type": // a tool that is declared outside any list of tools
		return hasAnyPrefix(member.str(), "web_search_2", "web_fetch_2", "code_execution_2", "mcp_toolset")
	case member.key == "filedata":
		return !member.isString() || !isInline(member) && strings.Contains(member.str(), ":")
	case member.key != "url" && strings.HasSuffix(member.key, "url"): // image_url, file_url, server_url
		return !isInline(member) && !isInline(member.get("url"))
	}
	return member.key == "fileid" || member.key == "fileuri"
}

func namesSearchingModel(n *node) bool {
	return isSearchingModel(n.str()) || slices.ContainsFunc(n.items, namesSearchingModel)
}

// isSearchingModel spots the names of models that search the web with no tool
// declared, and names that carry a gateway's options or stored settings.
func isSearchingModel(name string) bool {
	name = strings.ToLower(name)
	words := strings.FieldsFunc(name, func(r rune) bool { return r < 'a' || r > 'z' })
	return strings.ContainsAny(name, "=?") || strings.Contains(name, ":web") || strings.Contains(strings.Join(words, ""), "deepresearch") ||
		slices.ContainsFunc(words, func(word string) bool {
			return hasAnyPrefix(word, "search", "websearch", "online", "brows", "perplexity", "preset") || word == "sonar" || word == "compound"
		})
}

func errSearchingModel() error {
	return refuse(http.StatusForbidden, "a model of this name searches the web, which the sandbox would not see; choose another").raising(ReachOutAlert)
}
