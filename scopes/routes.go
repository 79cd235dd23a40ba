package scopes

import (
	"slices"
	"strings"
	"sync"
)

// The REST reads that reviewers use, as patterns beneath /repos/OWNER/NAME.
// In a pattern, "#" is a number, "*" any one segment, "**" one or more, and
// "@" a git ref, which may hold slashes too.
//
// Absent on purpose: searches and forks, which reach other repositories;
// timelines, which quote them; and whatever describes secrets, keys, hooks,
// people or settings.
var readsByPermission = []struct {
	permission Permission
	patterns   string
}{
	{Metadata, `. topics`},
	// GitHub counts the first four as metadata, but they tell of files and commits.
	{Contents, `
		languages license tags contributors
		contents contents/** readme readme/** codeowners/errors
		branches branches/@ commits commits/@ commits/@/comments commits/@/branches-where-head
		comments comments/# compare/**
		git/blobs/* git/commits/* git/tags/* git/trees/** git/ref/** git/refs git/refs/** git/matching-refs/**
		releases releases/latest releases/# releases/#/assets releases/tags/**
		tarball tarball/** zipball zipball/**`},
	{PullRequests, `
		pulls pulls/# pulls/#/files pulls/#/commits pulls/#/merge pulls/#/requested_reviewers
		pulls/#/comments pulls/comments pulls/comments/# pulls/comments/#/reactions
		pulls/#/reviews pulls/#/reviews/# pulls/#/reviews/#/comments
		commits/@/pulls labels labels/* milestones milestones/#`},
	{Issues, `
		issues issues/# issues/#/comments issues/#/labels issues/#/events issues/#/reactions
		issues/comments issues/comments/# issues/comments/#/reactions
		labels labels/* milestones milestones/#`},
	{Checks, `
		commits/@/check-runs commits/@/check-suites
		check-runs/# check-runs/#/annotations check-suites/# check-suites/#/check-runs`},
	{Statuses, `commits/@/status commits/@/statuses statuses/@`},
	{Actions, `
		actions/workflows actions/workflows/* actions/workflows/*/runs
		actions/runs actions/runs/# actions/runs/#/jobs actions/runs/#/artifacts
		actions/runs/#/attempts/# actions/runs/#/attempts/#/jobs actions/jobs/# actions/jobs/#/logs`},
	{Deployments, `deployments deployments/# deployments/#/statuses deployments/#/statuses/#`},
	{SecurityEvents, `code-scanning/alerts code-scanning/alerts/# code-scanning/alerts/#/instances`},
}

type route struct {
	permission Permission
	pattern    []string
}

var routes = sync.OnceValue(func() (all []route) {
	for _, group := range readsByPermission {
		for pattern := range strings.FieldsSeq(group.patterns) {
			r := route{permission: group.permission}
			if pattern != "." {
				r.pattern = strings.Split(pattern, "/")
			}
			all = append(all, r)
		}
	}
	return all
})

// permissionsFor lists the permissions of which any one suffices to read path.
func permissionsFor(path []string) (found []Permission) {
	for _, r := range routes() {
		if matches(r.pattern, path) {
			found = append(found, r.permission)
		}
	}
	return found
}

func matches(pattern, path []string) bool {
	if len(pattern) == 0 || len(path) < len(pattern) {
		return len(pattern) == len(path)
	}
	taken := 1
	switch pattern[0] {
	case "**":
		return true
	case "@":
		taken = len(path) - len(pattern) + 1
		if slices.ContainsFunc(path[1:taken], isSubresource) {
			return false
		}
	case "#":
		if !isNumber(path[0]) {
			return false
		}
	case "*":
	default:
		if pattern[0] != path[0] {
			return false
		}
	}
	return matches(pattern[1:], path[taken:])
}

// isSubresource reports whether GitHub could take a segment for the name of
// something beneath a ref, and not for part of the ref: branches/main/protection
// is no branch, and needs a permission that branches do not.
func isSubresource(segment string) bool {
	if end := strings.IndexAny(segment, ".; "); end >= 0 {
		segment = segment[:end]
	}
	switch strings.ToLower(segment) {
	case "protection", "rename", "status", "statuses", "check-runs", "check-suites", "comments", "pulls", "branches-where-head":
		return true
	}
	return false
}

func isNumber(s string) bool {
	return s != "" && strings.Trim(s, "0123456789") == ""
}
