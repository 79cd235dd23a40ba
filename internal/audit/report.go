package audit

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/redact"
)

// Outcome says in one word how a run ended.
type Outcome string

// The outcomes.
const (
	Published Outcome = "published" // the review is on the pull request
	Reviewed  Outcome = "reviewed"  // there is a review, which was not posted
	NoReview  Outcome = "no-review" // the command ended well and left no review
	Skipped   Outcome = "skipped"   // the pull request was not to be reviewed
	Failed    Outcome = "failed"    // the command failed or was cancelled
	Blocked   Outcome = "blocked"   // by the policy or a secret
	Limit     Outcome = "limit"     // a limit ran out
	Error     Outcome = "error"     // Fumehood could not run or publish
)

// Report is report.json.
type Report = report[redact.Text]

// StoredReport is a report.json that was read back. Nothing vouches for it.
type StoredReport = report[string]

type report[S any] struct {
	Version int     `json:"version"`
	Outcome Outcome `json:"outcome"`
	Reason  S       `json:"reason,omitzero"`
	Status  int     `json:"exit_status"`

	Started  time.Time     `json:"started"`
	Duration time.Duration `json:"duration_ns"`

	Repository  S   `json:"repository,omitzero"`
	PullRequest int `json:"pull_request,omitempty"`
	Head        S   `json:"head,omitzero"`
	Base        S   `json:"base,omitzero"`
	Digest      S   `json:"digest,omitzero"`
	Files       int `json:"files"`

	Isolation S   `json:"isolation,omitzero"`
	Workspace S   `json:"workspace,omitzero"`
	Scopes    []S `json:"scopes"`

	SetupFailure S `json:"setup_failure,omitzero"`

	Agent    S            `json:"agent,omitzero"`
	Models   []S          `json:"models,omitempty"`
	Coverage *Coverage[S] `json:"coverage,omitempty"`

	Proofs        []Proof[S] `json:"proofs,omitzero"` // nil unless proofs were asked for
	EarlierProofs []Proof[S] `json:"earlier_proofs,omitempty"`
	ProofSetup    S          `json:"proof_setup,omitzero"` // the script that ran before them

	Usage        Usage `json:"usage"`
	RefusedHosts []S   `json:"refused_hosts,omitempty"`
	Notes        []S   `json:"notes,omitempty"`
	CommentKey   S     `json:"comment_key,omitzero"`
	CommentURL   S     `json:"comment_url,omitzero"`
	NotShown     bool  `json:"not_shown,omitempty"` // the step's summary had no room for the review
	Partial      bool  `json:"partial,omitempty"`   // the command failed, and its review was posted or shown
	totals[S]
}

// Usage is what the agent spent at the model providers.
type Usage struct {
	Requests     int64 `json:"requests"`
	InputTokens  int64 `json:"input_tokens"`
	CachedTokens int64 `json:"cached_tokens"` // those of the input that were read from a cache
	OutputTokens int64 `json:"output_tokens"`
}

// Coverage is how many of the changed files a model was shown.
type Coverage[S any] struct {
	Changed int             `json:"changed_files"`
	Shown   int             `json:"shown_files"`
	Unread  []UnreadFile[S] `json:"unread,omitempty"` // the first few thousand
}

// UnreadFile is a changed file that was shown in part, or not at all.
type UnreadFile[S any] struct {
	Path   S   `json:"path"`
	Lines  int `json:"lines"`
	Shown  int `json:"shown_lines"`
	Hidden S   `json:"hidden,omitzero"` // why the diff itself does not show it
}

// WriteReport completes r with the log's totals and writes it to dst.
func (l *Log) WriteReport(dst io.Writer, r *Report) error {
	r.Version, r.totals = Version, l.Totals()
	encoder := json.NewEncoder(dst)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

const maxReportSize = 4 << 20

// ReadReport reads the report of a result directory.
func ReadReport(dir *os.Root) (*StoredReport, error) {
	f, err := openRegular(dir, ReportFile)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var r StoredReport
	data, err := textfile.ReadAll(f, maxReportSize)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ReportFile, err)
	}
	if data, err = textfile.Decode(data); err != nil || json.Unmarshal(data, &r) != nil || r.Version == 0 {
		return nil, fmt.Errorf("%s is damaged, or no report of Fumehood's; fetch the result directory again", ReportFile)
	}
	if r.Version != Version {
		return nil, newerFormat(ReportFile, r.Version)
	}
	return &r, nil
}

func newerFormat(name string, version int) error {
	return fmt.Errorf("%s has format version %d, and this release reads version %d; upgrade Fumehood", name, version, Version)
}

// openRegular refuses a link or FIFO, which a downloaded directory may hold.
func openRegular(dir *os.Root, name string) (*os.File, error) {
	info, err := dir.Lstat(name)
	if err != nil {
		return nil, fmt.Errorf("%w; name the result directory of a run that ended", err)
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file; fetch the result directory again", name)
	}
	return dir.Open(name)
}

// These follow the tier's name in a report, if the run lacked a layer.
const (
	WithoutLandlock = "-without-landlock"
	Emulated        = "-emulated"
)
