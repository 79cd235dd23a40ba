package outbox

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"github.com/fumehood/fumehood/internal/review"
)

// Save writes review.md, findings.json, files/ and changes.patch into dir, but
// none that would be empty, and for any review findings.sarif.
func (r *Review) Save(dir string) error {
	if err := r.save(dir); err != nil {
		return fmt.Errorf("saving the review: %w", err)
	}
	return nil
}

// Discard removes from dir what Save wrote.
func Discard(dir string) (err error) {
	for _, name := range []string{reviewFile, findingsFile, sarifFile, filesDir, PatchFile} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
	}
	return err
}

func (r *Review) save(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	files := map[string][]byte{}
	if text := r.text.String(); text != "" {
		files[reviewFile] = []byte(text + "\n")
	}
	if patch := r.patch.String(); patch != "" {
		files[PatchFile] = []byte(patch)
	}
	if len(r.findings)+len(r.fixed) > 0 {
		if files[findingsFile], err = r.findingsJSON(); err != nil {
			return err
		}
	}
	if !r.Empty() {
		if files[sarifFile], err = r.sarif(); err != nil {
			return err
		}
	}
	for _, a := range r.artifacts {
		files[filesDir+"/"+a.name.String()] = a.data
	}
	for name, data := range files {
		if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
			return err
		}
		if err := root.WriteFile(name, data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func (r *Review) findingsJSON() ([]byte, error) {
	type entry struct {
		*Finding
		ID    string `json:"id,omitempty"`
		Fixed bool   `json:"fixed,omitempty"`
	}
	var entries []entry
	for _, f := range r.findings {
		entries = append(entries, entry{Finding: &f, ID: f.ID})
	}
	for _, id := range r.fixed {
		entries = append(entries, entry{ID: id, Fixed: true})
	}
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(entries)
	return data.Bytes(), err
}

func (r *Review) sarif() ([]byte, error) {
	var entries []review.Entry
	for _, f := range r.findings {
		entries = append(entries, review.Entry{
			Path: f.Path.String(), Line: f.Line, StartLine: f.StartLine, Side: string(f.Side), Body: f.Body.String(), Severity: f.Severity,
		})
	}
	return review.SARIF(entries)
}
