//go:build forges

package forges

import (
	"testing"

	"github.com/fumehood/fumehood/internal/dev/realgitea"
	"github.com/fumehood/fumehood/internal/dev/testkit"
)

const writeReview = `echo "It says $(head -1 a.txt)." > "$FUMEHOOD_OUTBOX/review.md"`

func expectSkip(t *testing.T, job realgitea.Job, why string) {
	t.Helper()
	log := run(t, 0, job.Env, "echo the agent $((1+1)) ran").Output()
	testkit.Contains(t, log, why)
	testkit.Lacks(t, log, "agent 2 ran")
	// The same job runs once the check is off.
	testkit.Contains(t, run(t, 0, job.Env, "echo the agent $((1+1)) ran", "--outsiders", "all").Output(), "agent 2 ran")
}

func TestAStrangerCannotLabelTheirOwnPullRequest(t *testing.T) {
	t.Parallel()
	r := server.NewRepository(t, maintainer+"/labelled-", map[string]string{"a.txt": "one\n"}, "pull_request_target: {types: [opened]}")
	var labels []struct{ ID int64 }
	r.Call(stranger, "GET /labels", nil, &labels)
	r.Open(stranger, map[string]string{"a.txt": "two\n"}, object{"labels": []int64{labels[0].ID}})
	expectSkip(t, r.NextJob(`"opened"`), "only if someone with write access added it")
}

func TestAPullRequestWithoutAForkIsStillAStrangers(t *testing.T) {
	t.Parallel()
	r := server.NewRepository(t, maintainer+"/agit-", map[string]string{"a.txt": "one\n"}, "pull_request_target: {types: [opened]}")
	testkit.Commit(t, r.Clone, map[string]string{"a.txt": "two\n"})
	r.Push(stranger, r.Name, "refs/for/main", "-o", "topic=change")
	expectSkip(t, r.NextJob(`"opened"`), "is not reviewed")
}

func TestOnlyAWritersCommentStartsAReview(t *testing.T) {
	t.Parallel()
	p := open(t, maintainer, "issue_comment: {types: [created]}")
	for _, who := range []string{stranger, realgitea.Reader} {
		p.Say(who, "/review says "+who)
		expectSkip(t, p.NextJob("says "+who), "is not reviewed")
	}

	// With the job's own token.
	p.Say(maintainer, "/review now")
	job := p.NextJob("/review now")
	run(t, 0, job.Env, writeReview, "--check", "AI review")
	last := p.Comments()[3]
	if testkit.Contains(t, last.Body, "It says two."); last.User.Login != "gitea-actions" || statusOf(p, "AI review") != "success" {
		t.Errorf("the comment is by %s, and the status is %s", last.User.Login, statusOf(p, "AI review"))
	}
}

// So the manual's workflow for forks goes by the label.
func TestOfAForksJobsOnlyPullRequestTargetHasSecrets(t *testing.T) {
	t.Parallel()
	p := open(t, stranger, "pull_request_target: {types: [labeled]}", "issue_comment: {types: [created]}")
	p.Call(maintainer, "PUT /actions/secrets/KEY", object{"data": testkit.Secret()}, nil)
	p.Label(maintainer, "fumehood")
	labelled := p.NextJob("label_updated")
	p.Say(maintainer, "/review")
	commented := p.NextJob("/review")
	if labelled.Secrets["KEY"] == "" || commented.Secrets["KEY"] != "" {
		t.Errorf("the label's job has %d secrets, and the comment's %d", len(labelled.Secrets), len(commented.Secrets))
	}
	testkit.Contains(t, run(t, 125, labelled.Env, writeReview, "--check", "AI review").Stderr, "may not post a commit status; give an access token")
	testkit.Contains(t, p.Comments()[1].Body, "It says two.")

	p.Commit(map[string]string{"a.txt": "swapped\n"})
	expectSkip(t, commented, "commits were pushed after the comment")
}

func TestAPolicyComesFromTheDefaultBranch(t *testing.T) {
	t.Parallel()
	r := server.NewRepository(t, maintainer+"/policy-", map[string]string{"policy.yml": "outsiders: all\n"}, "pull_request_target: {types: [opened]}")
	r.Push(maintainer, r.Name, "old")
	testkit.Commit(t, r.Clone, map[string]string{"policy.yml": "outsiders: label\n"})
	r.Push(maintainer, r.Name, "main")
	r.Open(stranger, map[string]string{"policy.yml": "outsiders: all\n# mine\n"}, object{"base": "old"})
	testkit.Contains(t, run(t, 0, r.NextJob(`"opened"`).Env, "false", "--policy", "policy.yml").Output(), "is not reviewed")
}

func TestGiteaStartsTheExampleWorkflow(t *testing.T) {
	t.Parallel()
	example := testkit.ReadFile(t, testkit.ModuleRoot(), "examples/gitea/review.yml")
	p := server.NewRepository(t, maintainer+"/example-", map[string]string{realgitea.Workflow: example}).Open(stranger, map[string]string{"a.txt": "two\n"}, nil)
	expectSkip(t, p.NextJob(`"opened"`), "it needs the label")
	p.Label(maintainer, "fumehood")
	run(t, 0, p.NextJob("label_updated").Env, writeReview)
	testkit.Contains(t, p.Comments()[0].Body, "It says two.")
}
