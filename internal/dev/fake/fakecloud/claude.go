package fakecloud

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// asMessages turns a cloud's request for Claude into one of Anthropic's own API.
// The cloud wants its own version, and none of the forbidden members.
func (c *Cloud) asMessages(x exchange, version, model string, stream bool, forbidden ...string) (exchange, error) {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(x.body, &members); err != nil || len(members) == 0 {
		return x, refuse(http.StatusBadRequest, "malformed input request")
	}
	if !c.Lenient && string(members["anthropic_version"]) != strconv.Quote(version) {
		return x, refuse(http.StatusBadRequest, "anthropic_version must be %s", version)
	}
	if i := slices.IndexFunc(forbidden, func(name string) bool { return members[name] != nil }); i >= 0 && !c.Lenient {
		return x, refuse(http.StatusBadRequest, "%s: extra inputs are not permitted", forbidden[i])
	}
	added := "{"
	if members["model"] == nil {
		added += `"model":` + strconv.Quote(model) + ","
	}
	if members["stream"] == nil && stream {
		added += `"stream":true,`
	}
	x.body = []byte(added + strings.TrimSpace(string(x.body))[1:])
	x.Header.Set("Anthropic-Version", "2023-06-01")
	return x, nil
}
