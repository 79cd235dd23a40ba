// Package scopes holds a program to a few GitHub permissions on one
// repository.
//
// A [Set] names the permissions. There are two ways to enforce one, and they
// combine:
//
//   - With a GitHub App, [App.TokenSource] mints tokens that really carry no
//     more than the set, renews them and revokes them.
//   - GitHub cannot narrow any other token, GITHUB_TOKEN included. A proxy
//     that keeps the token can ask [Set.Judge] about each REST request instead.
//
// Both refuse what they do not know: an unknown permission, an endpoint that
// is not in the table, a grant that differs from the request.
package scopes
