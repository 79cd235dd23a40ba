package github

import (
	"strings"
	"sync"

	"github.com/fumehood/fumehood/scopes"
)

// The part of GitHub's graph that an agent may walk. Each kind of object lists
// its plain fields, then "field=Kind" or "field=[Kind]" for a connection, with
// ":permission" where that needs one.
//
// A kind is a place in the graph rather than one of GitHub's types, and a type
// condition in a query never changes it. No edge leads to another repository:
// a person is only a name, and so is the fork that a pull request comes from.
// A Linked issue may lie anywhere, so it is taken out of the reply unless it is ours.
var graph = map[string]string{
	"Query": `repository=Repository rateLimit=Plain viewer=Actor __type=Type node=UnderReview:pull_requests`,
	"Type":  `name fields=Type`,
	"Plain": `cost limit remaining resetAt used totalCount hasNextPage hasPreviousPage startCursor endCursor total completed percentCompleted`,
	"Actor": `id databaseId login name slug url email date user=Actor organization=Actor`,
	"Repository": `id databaseId name nameWithOwner url description isPrivate isFork isArchived visibility createdAt updatedAt pushedAt
		hasIssuesEnabled hasWikiEnabled viewerPermission mergeCommitAllowed rebaseMergeAllowed squashMergeAllowed
		owner=Actor parent=Fork primaryLanguage=Label licenseInfo=Label defaultBranchRef=Ref
		ref=Ref:contents object=GitObject:contents labels=[Label]:pull_requests
		pullRequest=PullRequest:pull_requests pullRequests=[PullRequest]:pull_requests issue=Issue:issues issueOrPullRequest=Issue:issues issues=[Issue]:issues`,
	"Fork": `id name nameWithOwner url owner=Actor`,
	"Ref":  `id name prefix target=GitObject:contents`,
	"GitObject": `id oid abbreviatedOid message messageHeadline messageBody committedDate authoredDate url additions deletions
		text byteSize isBinary isTruncated name path type mode author=Actor committer=Actor authors=[Actor]
		entries=GitObject tree=GitObject object=GitObject parents=[GitObject] history=[GitObject]`,
	// As in REST, the conversation of any other pull request counts as an issue's.
	"UnderReview": pullRequest + `comments=[Comment]`,
	"PullRequest": pullRequest + `comments=[Comment]:issues`,
	"Issue": thread + `comments=[Comment] stateReason isPinned issueType=Label subIssuesSummary=Plain
		parent=Linked subIssues=[Linked] blockedBy=[Linked] blocking=[Linked] closedByPullRequestsReferences=[Linked]`,
	"Linked":        thread + `comments=[Comment] stateReason repository=Fork`,
	"AutoMerge":     `authorEmail commitBody commitHeadline mergeMethod enabledAt enabledBy=Actor`,
	"PullCommit":    `id commit=Commit`,
	"Commit":        `id oid abbreviatedOid message messageHeadline messageBody committedDate authoredDate author=Actor committer=Actor authors=[Actor] statusCheckRollup=Checks:checks`,
	"Checks":        `state contexts=[Check]`,
	"Check":         `name context state status conclusion description createdAt startedAt completedAt detailsUrl targetUrl event checkSuite=Check workflowRun=Check workflow=Check`,
	"File":          `path additions deletions changeType`,
	"Thread":        `id path line startLine originalLine diffSide isResolved isOutdated resolvedBy=Actor comments=[Comment]`,
	"ReviewRequest": `requestedReviewer=Actor`,
	"Label":         `id name key color description number title dueOn`,
	"Reactions":     `content users=Plain reactors=Plain`,
	"Comment": `id databaseId url body bodyText createdAt updatedAt submittedAt state authorAssociation includesCreatedEdit isMinimized minimizedReason
		viewerDidAuthor path line startLine originalLine diffHunk outdated author=Actor commit=Commit reactionGroups=Reactions comments=[Comment]`,
}

const thread = `id databaseId fullDatabaseId number url title body bodyText state closed createdAt updatedAt closedAt authorAssociation
	author=Actor assignees=[Actor] assignedActors=[Actor] labels=[Label] milestone=Label reactionGroups=Reactions `

const pullRequest = thread + `isDraft merged mergedAt mergeable mergeStateStatus maintainerCanModify isCrossRepository reviewDecision
	additions deletions changedFiles baseRefName baseRefOid headRefName headRefOid
	mergedBy=Actor headRepositoryOwner=Actor headRepository=Fork mergeCommit=Commit potentialMergeCommit=Commit autoMergeRequest=AutoMerge
	commits=[PullCommit] files=[File] reviews=[Comment] latestReviews=[Comment] reviewThreads=[Thread] reviewRequests=[ReviewRequest]
	closingIssuesReferences=[Linked]:issues `

// dispensable are fields that gh asks for along with all else. Where they are
// not allowed they are left out, and the rest is answered.
var dispensable = map[string]bool{
	"Commit.statusCheckRollup": true, "PullRequest.comments": true,
	"UnderReview.projectCards": true, "PullRequest.projectCards": true, "Issue.projectCards": true,
}

// An edge is a field of a kind. A plain field leads to no kind.
type edge struct {
	to         string
	permission scopes.Permission
}

var edges = sync.OnceValue(func() map[string]map[string]edge {
	all := map[string]map[string]edge{}
	for kind, fields := range graph {
		all[kind] = map[string]edge{}
		for field := range strings.FieldsSeq(fields) {
			field, permission, _ := strings.Cut(field, ":")
			name, to, _ := strings.Cut(field, "=")
			all[kind][name] = edge{to, scopes.Permission(permission)}
		}
		all["["+kind+"]"] = map[string]edge{"totalCount": {}, "pageInfo": {to: "Plain"}, "nodes": {to: kind}, "edges": {to: "edge of " + kind}}
		all["edge of "+kind] = map[string]edge{"cursor": {}, "node": {to: kind}}
	}
	return all
})
