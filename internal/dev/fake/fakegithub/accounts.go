package fakegithub

import (
	"cmp"
	"crypto/rand"
	"hash/crc32"
	"net/http"
	"strings"
)

// ActionsBot is the author of what a GITHUB_TOKEN writes.
const ActionsBot = "github-actions[bot]"

// Permissions maps names such as "pull_requests" to "read" or "write".
type Permissions map[string]string

// Identity is whom a token speaks for. A login that ends in "[bot]" makes it
// an installation token; any other, a user's.
type Identity struct {
	Login       string
	Permissions Permissions
}

// Actions returns the identity of a GITHUB_TOKEN.
func Actions(p Permissions) Identity { return Identity{Login: ActionsBot, Permissions: p} }

// ReadOnly is what a fork's pull_request run gets.
func ReadOnly() Permissions {
	return Permissions{"contents": "read", "pull_requests": "read", "issues": "read"}
}

// NewToken issues a token.
func (s *Server) NewToken(who Identity) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.issueToken(who)
}

// SetRole gives login the role "admin", "maintain", "write", "triage" or "read".
func (s *Server) SetRole(login, role string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.roles[login] = role
}

func (s *Server) issueToken(who Identity) string {
	prefix := "ghp_"
	if isBot(who.Login) {
		prefix = "ghs_"
	}
	token := prefix + rand.Text() + strings.ToLower(rand.Text()[:10])
	s.tokens[token] = who
	return token
}

func isBot(login string) bool { return strings.HasSuffix(login, "[bot]") }

// can reports whether the identity has a permission such as "issues:read".
func (who Identity) can(permission string) bool {
	name, level, _ := strings.Cut(permission, ":")
	return permission == "" || who.Permissions[name] == "write" || who.Permissions[name] == level
}

func tokenOf(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "bearer") || strings.EqualFold(scheme, "token") {
		return token
	}
	return ""
}

// authorize returns who sent r, or answers with the refusal. The caller holds s.mu.
func (s *Server) authorize(w http.ResponseWriter, r *http.Request, permission string) (Identity, bool) {
	who, known := s.tokens[tokenOf(r)]
	switch {
	case r.Header.Get("Authorization") == "":
		fail(w, http.StatusUnauthorized, "Requires authentication")
	case !known:
		fail(w, http.StatusUnauthorized, "Bad credentials")
	case !who.can(permission):
		w.Header().Set("X-Accepted-GitHub-Permissions", strings.Replace(permission, ":", "=", 1))
		w.Header().Set("X-RateLimit-Remaining", "999")
		if isBot(who.Login) {
			fail(w, http.StatusForbidden, "Resource not accessible by integration")
		} else {
			fail(w, http.StatusForbidden, "Resource not accessible by personal access token")
		}
	default:
		return who, true
	}
	return Identity{}, false
}

func (s *Server) routeAccounts() {
	s.route("GET /user", "", func(c call) {
		if isBot(c.who.Login) {
			fail(c.w, http.StatusForbidden, "Resource not accessible by integration")
			return
		}
		reply(c.w, http.StatusOK, userJSON(c.who.Login))
	})
	s.route("GET /repo", "", func(c call) {
		repo := s.repoJSON(Owner)
		repo["temp_clone_token"] = s.issueToken(Identity{c.who.Login, Permissions{"contents": "read"}})
		reply(c.w, http.StatusOK, repo)
	})
	s.route("GET /repo/collaborators/{login}/permission", "", func(c call) {
		login := c.r.PathValue("login")
		role := cmp.Or(s.roles[login], "read")
		legacy := cmp.Or(map[string]string{"maintain": "write", "triage": "read"}[role], role)
		reply(c.w, http.StatusOK, object{"permission": legacy, "role_name": role, "user": userJSON(login)})
	})
}

func userJSON(login string) object {
	kind := "User"
	if isBot(login) {
		kind = "Bot"
	}
	return object{"login": login, "id": crc32.ChecksumIEEE([]byte(login)), "node_id": "U_" + login, "type": kind}
}

// repoJSON describes the repository, or another owner's fork of it.
func (s *Server) repoJSON(owner string) object {
	id, full := int64(RepositoryID), owner+"/"+Name
	if owner != Owner {
		id += int64(crc32.ChecksumIEEE([]byte(owner)))
	}
	repo := object{
		"id": id, "node_id": "R_" + owner, "name": Name, "full_name": full, "owner": userJSON(owner),
		"fork": owner != Owner, "private": true, "default_branch": "main",
		"custom_properties": object{"tier": "gold", "teams": []string{"web", "api"}, "audited": nil},
		"url":               s.APIURL + "/repos/" + full, "html_url": s.URL + "/" + full, "clone_url": s.URL + "/" + full + ".git",
	}
	if pushes := s.pushesTo(owner); len(pushes) > 0 {
		repo["pushed_at"] = pushes[0].at
	}
	return repo
}
