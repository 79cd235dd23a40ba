// Package conformance is the one test suite that every isolation tier runs.
//
// Each promise comes with attempts to break it. An attempt is aimed at decoys
// that the test has made, and runs twice: unconfined, where it must succeed,
// and in a sandbox, where the outcome must be what the threat model's table
// says for that tier.
package conformance
