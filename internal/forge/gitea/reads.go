package gitea

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/fumehood/fumehood/scopes"
)

// Reads are the routes that an agent may read, beneath /repos/{owner}/{repo},
// spelt as Gitea's own description of its API spells them. No token can be
// narrowed, so this table is the only guard.
//
// Absent on purpose: timelines, dependencies and forks, which reach other
// repositories; and whatever describes secrets, variables, runners, keys, hooks,
// mirrors, people or settings.
func Reads() map[scopes.Permission][]string {
	const labels = " /labels /labels/{id} /milestones /milestones/{id}"
	return map[scopes.Permission][]string{
		scopes.Metadata: {"", "/topics"},
		scopes.Contents: strings.Fields(`/languages /contents /contents/{filepath} /raw/{filepath} /archive/{archive}
			/branches /branches/{branch} /tags /tags/{tag} /commits /compare/{basehead}
			/git/blobs/{sha} /git/commits/{sha} /git/commits/{sha}.{diffType} /git/tags/{sha} /git/trees/{sha} /git/refs /git/refs/{ref}
			/releases /releases/latest /releases/{id} /releases/{id}/assets /releases/tags/{tag}`),
		scopes.PullRequests: strings.Fields(`/pulls /pulls/{index} /pulls/{index}.{diffType} /pulls/{index}/commits /pulls/{index}/files /pulls/{index}/merge
			/pulls/{index}/reviews /pulls/{index}/reviews/{id} /pulls/{index}/reviews/{id}/comments /commits/{sha}/pull` + labels),
		scopes.Issues: strings.Fields(`/issues /issues/{index} /issues/{index}/comments /issues/{index}/labels /issues/{index}/reactions
			/issues/comments /issues/comments/{id} /issues/comments/{id}/reactions` + labels),
		scopes.Statuses: {"/commits/{ref}/status", "/commits/{ref}/statuses", "/statuses/{sha}"},
		scopes.Actions: strings.Fields(`/actions/workflows /actions/runs /actions/runs/{run} /actions/runs/{run}/jobs
			/actions/jobs/{job_id} /actions/jobs/{job_id}/logs`),
	}
}

// parameters are those of a query that are passed on. Gitea has one, sudo, with
// which an administrator's token acts as anyone.
var parameters = strings.Fields(`page limit per_page ref sha path since until before not state status sort type q labels milestone milestones
	name poster base_branch created_by stat verification files recursive binary whitespace skip-to event branch head_sha`)

var patterns = sync.OnceValue(func() map[scopes.Permission]*regexp.Regexp {
	const number, segment, rest = `[0-9]+`, `[^/]+`, `.+`
	expand := strings.NewReplacer(".{diffType}", `\.(?:diff|patch)`, "refs/{ref}", "refs/"+rest, "{ref}", segment, "{sha}", segment,
		"{id}", number, "{index}", number, "{run}", number, "{job_id}", number,
		"{filepath}", rest, "{archive}", rest, "{branch}", rest, "{tag}", rest, "{basehead}", rest)
	all := map[scopes.Permission]*regexp.Regexp{}
	for permission, routes := range Reads() {
		all[permission] = regexp.MustCompile("^(?:" + expand.Replace(strings.Join(routes, "|")) + ")$")
	}
	return all
})

// judge is scopes.Set.Judge for Gitea's routes.
func judge(granted scopes.Set, target scopes.Target, unsafePath string) (string, error) {
	if unsafePath == "/version" {
		return unsafePath, nil
	}
	path, err := target.Resolve(unsafePath)
	if err != nil {
		return "", err
	}
	var sufficient []scopes.Permission
	for permission, pattern := range patterns() {
		if pattern.MatchString(path) {
			sufficient = append(sufficient, permission)
		}
	}
	switch underReview := strings.HasPrefix(path+"/", fmt.Sprintf("/issues/%d/", target.PullRequest)); {
	case len(sufficient) == 0:
		return "", errors.New("this endpoint is not among the reads that a scope can allow on Gitea")
	case strings.HasPrefix(path, "/compare/") && strings.Contains(path, ":"): // owner:branch names a fork
		return "", fmt.Errorf("%w; compare two commit ids instead", scopes.ErrOtherRepository)
	case underReview:
		sufficient = append(sufficient, scopes.PullRequests)
	}
	if !slices.ContainsFunc(sufficient, func(p scopes.Permission) bool { return granted.Allows(p, scopes.Read) }) {
		return "", fmt.Errorf("this needs the scope %s:read, and the scopes granted are: %s", slices.Max(sufficient), granted)
	}
	return "/repos/" + target.Repository + path, nil
}
