package checkout

import (
	"encoding/base64"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Credential is a secret in a repository's git configuration.
type Credential struct {
	Name  string // safe to show
	Value string
}

// Credentials returns the secrets in the configuration of the repository that
// holds dir, in the files that it includes, and in its submodules': headers
// such as the one that actions/checkout leaves, and passwords in URLs. It needs
// no git, and returns nothing outside a repository.
func Credentials(dir string) ([]Credential, error) {
	dir, err := realDir(dir)
	if err != nil {
		return nil, err
	}
	at, found, err := locate(dir)
	if err != nil || !found {
		return nil, err
	}
	settings, err := readConfig(configFiles(at, 0)...)
	if err != nil {
		return nil, err
	}
	var all []Credential
	seen := map[string]bool{"": true}
	for _, s := range settings {
		name, values := secretsIn(s)
		for _, value := range values {
			if !seen[value] {
				seen[value] = true
				all = append(all, Credential{Name: name, Value: value})
			}
		}
	}
	return all, nil
}

// configFiles lists the configuration of a repository and its submodules.
func configFiles(at location, depth int) []string {
	files := []string{filepath.Join(at.commonDir, "config"), filepath.Join(at.gitDir, "config.worktree")}
	files = append(files, moduleConfigs(filepath.Join(at.gitDir, "modules"))...)
	// A submodule may also keep its repository in its own directory.
	declared, _ := readGitFile(filepath.Join(at.root, ".gitmodules"))
	seen := map[string]bool{}
	for _, s := range parseConfig(declared) {
		if _, _, name := s.parts(); name == "path" && depth < maxSubmoduleDepth {
			if sub, found, _ := locateSubmodule(at.root, s.value); found && !seen[sub.root] {
				seen[sub.root] = true
				files = append(files, configFiles(sub, depth+1)...)
			}
		}
	}
	return files
}

// moduleConfigs searches .git/modules, where a name with slashes is a path.
func moduleConfigs(dir string) []string {
	if info, err := os.Lstat(filepath.Join(dir, "HEAD")); err == nil && !info.IsDir() {
		return append(moduleConfigs(filepath.Join(dir, "modules")), filepath.Join(dir, "config"))
	}
	var files []string
	entries, _ := os.ReadDir(dir) // most repositories have none
	for _, entry := range entries {
		if entry.IsDir() {
			files = append(files, moduleConfigs(filepath.Join(dir, entry.Name()))...)
		}
	}
	return files
}

func secretsIn(s setting) (name string, values []string) {
	switch _, subsection, name := s.parts(); name {
	case "extraheader":
		return "git-extraheader", append(headerSecrets(s.value), urlSecrets(subsection)...)
	case "password", "smtppass", "pass", "token", "oauth-token":
		return "git-password", append(urlSecrets(subsection), s.value)
	case "proxy":
		if !strings.Contains(s.value, "://") {
			s.value = "http://" + s.value
		}
		fallthrough
	default:
		return "git-url-password", append(urlSecrets(subsection), urlSecrets(s.value)...)
	}
}

// headerSecrets returns the credential in an HTTP header, as sent and decoded.
func headerSecrets(header string) []string {
	name, value, _ := strings.Cut(header, ":")
	name, words := strings.ToLower(name), strings.Fields(value)
	marks := func(word string) bool { return strings.Contains(name, word) }
	if len(words) == 0 || !slices.ContainsFunc([]string{"auth", "token", "key", "secret", "cookie"}, marks) {
		return nil
	}
	secrets := words[len(words)-1:]
	if pair, err := base64.StdEncoding.DecodeString(secrets[0]); err == nil && strings.EqualFold(words[0], "basic") {
		secrets = append(secrets, secretOf(string(pair)))
	}
	return secrets
}

// urlSecrets returns the credential in an HTTP or proxy URL, as written and decoded.
func urlSecrets(s string) []string {
	scheme, rest, isURL := strings.Cut(s, "://")
	authority := rest[:indexAnyOrEnd(rest, "/")]
	at := strings.LastIndexByte(authority, '@')
	if !isURL || at < 0 || strings.Contains(scheme, "ssh") {
		return nil
	}
	secret := secretOf(authority[:at])
	decoded, _ := url.PathUnescape(secret)
	return []string{secret, decoded}
}

// minTokenLen tells a token that stands in the user's place from a user's name.
const minTokenLen = 20

// secretOf returns the secret half of "user:password", or "".
func secretOf(pair string) string {
	user, password, _ := strings.Cut(pair, ":")
	switch {
	case password != "" && password != "x-oauth-basic":
		return password
	case len(user) >= minTokenLen:
		return user
	}
	return ""
}
