// Package actions speaks the protocol of the GitHub Actions runner: its
// variables, the event, file commands, and the commands it reads from the log.
package actions

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/fumehood/fumehood/internal/textfile"
)

// maxEventSize is GitHub's own cap on a webhook's payload.
const maxEventSize = 25 << 20

// Context is what the runner's variables say about the job.
type Context struct {
	Repository                    string // owner/name; empty without GitHub
	ServerURL, APIURL, GraphQLURL string
	EventName                     string
	Commit                        string // GITHUB_SHA
	RunURL                        string // the page of this workflow run, if any
	Step                          string // the same on each run of one step
}

// Running reports whether a runner reads our output.
func Running() bool { return os.Getenv("GITHUB_ACTIONS") != "" }

// ReadContext reads the runner's variables, with github.com as the default.
func ReadContext() Context {
	c := Context{
		Repository: os.Getenv("GITHUB_REPOSITORY"),
		APIURL:     strings.TrimRight(cmp.Or(os.Getenv("GITHUB_API_URL"), "https://api.github.com"), "/"),
		EventName:  os.Getenv("GITHUB_EVENT_NAME"),
		Commit:     os.Getenv("GITHUB_SHA"),
		Step:       strings.Join([]string{os.Getenv("GITHUB_WORKFLOW"), os.Getenv("GITHUB_JOB"), os.Getenv("GITHUB_ACTION")}, "/"),
	}
	// Enterprise Server serves the API under a path, the clouds under a host.
	server, enterprise := strings.CutSuffix(c.APIURL, "/api/v3")
	graphQL := server + "/api/graphql"
	gitea, onGitea := strings.CutSuffix(c.APIURL, "/api/v1")
	if onGitea {
		server = gitea
	} else if !enterprise {
		server, graphQL = strings.Replace(c.APIURL, "://api.", "://", 1), c.APIURL+"/graphql"
	}
	c.ServerURL = strings.TrimRight(cmp.Or(os.Getenv("GITHUB_SERVER_URL"), server), "/")
	c.GraphQLURL = cmp.Or(os.Getenv("GITHUB_GRAPHQL_URL"), graphQL)
	run := os.Getenv("GITHUB_RUN_ID")
	if onGitea { // its pages count a repository's runs
		run = os.Getenv("GITHUB_RUN_NUMBER")
	}
	if run != "" {
		c.RunURL = c.RepositoryURL() + "/actions/runs/" + run
	}
	return c
}

// RepositoryURL returns the repository's page, or "" without GitHub.
func (c Context) RepositoryURL() string {
	if c.Repository == "" {
		return ""
	}
	return c.ServerURL + "/" + c.Repository
}

// Event returns the event's payload, or nil if there is none.
func Event() ([]byte, error) {
	name := os.Getenv("GITHUB_EVENT_PATH")
	if name == "" {
		return nil, nil
	}
	data, err := textfile.Read(name, maxEventSize)
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the event: %w; point GITHUB_EVENT_PATH at its JSON, or unset it and set pr", err)
	}
	return data, nil
}

// PrivatePaths returns what must stay out of a sandbox on this runner: its
// credentials and diagnostics, the steps' scripts and files, and the jobs of
// other repositories. The tool cache may lie among them.
func PrivatePaths() []string {
	var paths []string
	temp := os.Getenv("RUNNER_TEMP")
	if filepath.IsAbs(temp) {
		if paths = append(paths, temp); filepath.Base(temp) == "_temp" { // in the work directory, beside every job's files
			paths = append(paths, filepath.Dir(temp))
		}
	}
	aboveWorkspace := filepath.Dir(os.Getenv("GITHUB_WORKSPACE")) // in it, the names are the pull request's
	seen := map[string]bool{}
	for _, start := range []string{temp, aboveWorkspace, os.Getenv("RUNNER_TOOL_CACHE"), listenerDir()} {
		for dir := start; filepath.IsAbs(dir) && !seen[dir]; dir = filepath.Dir(dir) {
			seen[dir] = true
			for _, name := range runnerFiles {
				if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
					paths = append(paths, filepath.Join(dir, name))
				}
			}
		}
	}
	return paths
}

var runnerFiles = []string{".runner", ".runner_migrated", ".credentials", ".credentials_migrated", ".credentials_rsaparams", "_diag"}

// listenerDir finds the runner's own directory among our ancestors' programs,
// since its work directory may lie elsewhere.
func listenerDir() string {
	if !Running() {
		return ""
	}
	pid := fmt.Sprint(os.Getppid())
	for range 32 {
		if program, _ := os.Readlink("/proc/" + pid + "/exe"); strings.HasPrefix(filepath.Base(program), "Runner.") {
			return filepath.Dir(program)
		}
		status, _ := os.ReadFile("/proc/" + pid + "/status")
		_, rest, found := strings.Cut(string(status), "\nPPid:\t")
		if !found {
			break
		}
		pid, _, _ = strings.Cut(rest, "\n")
	}
	return ""
}
