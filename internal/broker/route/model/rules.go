package model

import (
	"net/http"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/broker/jsontree"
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
	// within holds the same for the members of some of those.
	within map[string][]string
	// stored are the top-level keys that bring in tools or content which the
	// provider keeps, and we cannot see.
	stored []string
	// trimTool returns the names of what must go from a declared tool, and
	// whether any of the tool is left.
	trimTool func(tool *jsontree.Node) (removed []string, keep bool)
}

// commonKeys pass to every provider: they choose a model and tune its sampling.
var commonKeys = keys(`model models provider route transforms usage user session_id metadata stream stream_options service_tier cache_control
	tools tool_choice max_tokens temperature top_p top_k top_a min_p seed stop repetition_penalty
	reasoning reasoning_effort include_reasoning thinking enable_thinking thinking_budget chat_template_kwargs`)

// keys folds a list of keys.
func keys(list string) []string { return strings.Fields(jsontree.Fold(list)) }

// apply edits the request and returns the names of what it removed.
func (rules *requestRules) apply(request *jsontree.Node) (removed []string, err error) {
	for _, member := range request.Items {
		if member.IsSet() && slices.Contains(rules.stored, member.Key) {
			return nil, broker.Refuse(http.StatusForbidden, "%s relies on what the provider stores, which cannot be checked", member.RawKey)
		}
	}
	removed = removeUnknown(request, rules.known)
	for key, known := range rules.within {
		removed = append(removed, removeUnknown(request.Get(key), known)...)
	}
	before := len(removed)
	if err := rules.walk(request, &removed); err != nil {
		return nil, err
	}
	if len(removed) > before {
		dropDanglingChoice(request)
	}
	return removed, nil
}

func removeUnknown(object *jsontree.Node, known []string) (removed []string) {
	object.Remove(func(member *jsontree.Node) bool {
		unknown := !slices.Contains(known, member.Key) && !slices.Contains(commonKeys, member.Key)
		if unknown && member.IsSet() && member.Raw != "[]" {
			removed = append(removed, member.Name())
		}
		return unknown
	})
	return removed
}

func (rules *requestRules) walk(n *jsontree.Node, removed *[]string) error {
	if n.IsObject() && hasRepeatedKey(n) {
		return broker.Refuse(http.StatusBadRequest, "the body repeats a key, so the provider might read it differently")
	}
	for _, item := range n.Items {
		if slices.Contains(rules.opaque, item.Key) {
			continue
		}
		if item.Key == "tools" && item.IsSet() {
			rules.trimTools(item, removed)
		}
		if (item.Key == "model" || item.Key == "models") && namesSearchingModel(item) {
			return errSearchingModel()
		}
		if n.IsObject() && fetches(item) {
			return broker.Refuse(http.StatusForbidden, "%.40s would make the provider fetch content; send the content itself", item.RawKey).Raising(broker.ReachOutAlert)
		}
		if err := rules.walk(item, removed); err != nil {
			return err
		}
	}
	return nil
}

func (rules *requestRules) trimTools(tools *jsontree.Node, removed *[]string) {
	if !tools.IsArray() { // Gemini takes one tool for a list of one
		only := *tools
		tools.Raw, tools.Items = "[]", []*jsontree.Node{&only}
	}
	tools.Remove(func(tool *jsontree.Node) bool {
		names, keep := []string{"a malformed tool"}, false
		if tool.IsObject() {
			names, keep = rules.trimTool(tool)
		}
		*removed = append(*removed, names...)
		return !keep
	})
}

// dropDanglingChoice removes a demand for a tool that has gone, which the
// provider would reject.
func dropDanglingChoice(request *jsontree.Node) {
	tools, choice := request.Get("tools").List(), request.Get("tool_choice")
	forced := choice.IsObject() && !slices.Contains([]string{"auto", "any", "none", "function", "custom", "allowed_tools"}, choice.Get("type").Str())
	dangling := forced && !slices.ContainsFunc(tools, func(tool *jsontree.Node) bool {
		return tool.Get("type").Str() == choice.Get("type").Str() || choice.Get("name") != nil && tool.Get("name").Str() == choice.Get("name").Str()
	})
	noTools := request.Get("tools") != nil && len(tools) == 0
	request.Remove(func(member *jsontree.Node) bool {
		return member == choice && dangling || noTools && slices.Contains([]string{"tools", "toolchoice", "toolconfig", "paralleltoolcalls"}, member.Key)
	})
}

func hasRepeatedKey(object *jsontree.Node) bool {
	keys := make([]string, 0, 16)
	for _, member := range object.Items {
		keys = append(keys, member.Key)
	}
	slices.Sort(keys)
	return len(slices.Compact(keys)) < len(object.Items)
}

func isInline(address *jsontree.Node) bool { return strings.HasPrefix(address.Str(), "data:") }

// fetches reports whether a member makes the provider load content. Gateways
// translate between the APIs, so each one's spelling counts in all of them.
func fetches(member *jsontree.Node) bool {
	switch {
	case !member.IsSet():
		return false
	case member.Key == "source": // a string here only labels a search result
		isBytes := len(member.Items) == 1 && member.Get("bytes").IsString() // as Converse spells it
		return member.IsObject() && !isBytes && !slices.Contains([]string{"base64", "text", "content"}, member.Get("type").Str())
	case member.Key == "type": // a tool that is declared outside any list of tools
		return broker.HasAnyPrefix(member.Str(), "web_search_2", "web_fetch_2", "code_execution_2", "mcp_toolset")
	case member.Key == "filedata":
		return !member.IsString() || !isInline(member) && strings.Contains(member.Str(), ":")
	case member.Key != "url" && strings.HasSuffix(member.Key, "url"): // image_url, file_url, server_url
		return !isInline(member) && !isInline(member.Get("url"))
	}
	return member.Key == "fileid" || member.Key == "fileuri" || member.Key == "s3location"
}

func namesSearchingModel(n *jsontree.Node) bool {
	return isSearchingModel(n.Str()) || slices.ContainsFunc(n.Items, namesSearchingModel)
}

// isSearchingModel spots the names of models that search the web with no tool
// declared, and names that carry a gateway's options or stored settings.
func isSearchingModel(name string) bool {
	name = strings.ToLower(name)
	words := strings.FieldsFunc(name, func(r rune) bool { return r < 'a' || r > 'z' })
	return strings.ContainsAny(name, "=?") || strings.Contains(name, ":web") || strings.Contains(strings.Join(words, ""), "deepresearch") ||
		slices.ContainsFunc(words, func(word string) bool {
			return broker.HasAnyPrefix(word, "search", "websearch", "online", "brows", "perplexity", "preset") || word == "sonar" || word == "compound"
		})
}

func errSearchingModel() error {
	return broker.Refuse(http.StatusForbidden, "a model of this name searches the web, which the sandbox would not see; choose another").Raising(broker.ReachOutAlert)
}
