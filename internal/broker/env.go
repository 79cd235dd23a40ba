package broker

import (
	"maps"
	"slices"
	"strings"
)

// The real gh speaks plain HTTP only to the host github.localhost, so it is
// told that this is GitHub, and reaches it through the proxy.
//
// Go takes "localhost" in NO_PROXY to cover that host too. Older releases of gh
// read the upper-case variable first, which therefore lacks it; newer ones are
// given ghAlias in their configuration. Most other programs read the lower-case
// variable first.
const (
	ghHost  = "github.localhost"
	ghAlias = "github.fumehood.invalid"
)

func isGHHost(host string) bool {
	host = strings.TrimSuffix(host, ":80")
	return host == "api."+ghHost || host == ghAlias
}

// Env returns the sandbox's variables as NAME=VALUE. addr is the listener's
// address as the sandbox sees it, such as "127.0.0.1:8080".
func (b *Broker) Env(addr string) []string {
	var env []string
	variables := b.variables(addr)
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		env = append(env, name+"="+variables[name])
	}
	return env
}

func (b *Broker) variables(addr string) map[string]string {
	base, proxy := "http://"+addr, "http://fumehood:"+b.password+"@"+addr
	env := map[string]string{
		"HTTP_PROXY": proxy, "http_proxy": proxy, "HTTPS_PROXY": proxy, "https_proxy": proxy,
		"NO_PROXY": "localhost,127.0.0.1,::1,0.0.0.0", "no_proxy": "localhost,127.0.0.1,::1,0.0.0.0",
	}
	for _, m := range b.models {
		env[m.keyVariables[0]], env[m.keyVariable] = m.placeholder, m.placeholder
		env[m.urlVariable] = base + "/" + m.name + m.basePath
	}
	for _, api := range b.keyed {
		env[api.name], env[api.name+"_URL"] = api.placeholder, base+"/api/"+api.name
	}
	if b.mcp != nil {
		env["FUMEHOOD_MCP_URL"] = base + "/mcp/" + b.password
	}
	if g := b.github; g != nil {
		maps.Copy(env, map[string]string{
			"GITHUB_API_URL": base + "/github", "GITHUB_GRAPHQL_URL": base + "/github/graphql",
			"GITHUB_REPOSITORY": g.Repository, "GITHUB_TOKEN": g.placeholder,
			"GH_HOST": ghHost, "GH_REPO": g.Repository, "GH_TOKEN": g.placeholder,
			"GH_NO_UPDATE_NOTIFIER": "1", "GH_PROMPT_DISABLED": "1", "GH_TELEMETRY": "0",
			"NO_PROXY": strings.TrimPrefix(env["NO_PROXY"], "localhost,"),
		})
	}
	return env
}

// HomeFiles returns files for the sandbox's HOME, by slash-separated name.
func (b *Broker) HomeFiles() map[string]string {
	if b.github == nil {
		return nil
	}
	return map[string]string{
		".config/gh/config.yml": "version: 1\n",
		".config/gh/hosts.yml":  ghHost + ":\n  api_host: " + ghAlias + "\n",
	}
}

// PlaceholderPrefix begins the name of each of [Broker.Placeholders].
const PlaceholderPrefix = "placeholder-"

// Placeholders returns the values that stand for credentials in the sandbox,
// by names such as "placeholder-GITHUB_TOKEN".
//
// The password in the proxy's and MCP's addresses is not among them: programs
// print those addresses in ordinary errors, and it dies with the run.
func (b *Broker) Placeholders() map[string]string {
	all := map[string]string{}
	for _, m := range b.models {
		all[PlaceholderPrefix+m.keyVariable] = m.placeholder
	}
	for _, api := range b.keyed {
		all[PlaceholderPrefix+api.name] = api.placeholder
	}
	if b.github != nil {
		all[PlaceholderPrefix+"GITHUB_TOKEN"] = b.github.placeholder
	}
	return all
}

func newPlaceholder() string { return "placeholder_" + randomText() }
