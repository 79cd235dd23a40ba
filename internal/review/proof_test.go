package review

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestAProofIsReadInEitherForm(t *testing.T) {
	for proof, want := range map[string]string{
		`{"files":{"b":"2","a":"1"},"run":"x"}`:                                    "{[{a 1} {b 2}] x} ",
		`{"files":[{"path":"a","text":"1"},{"path":"b","content":"2"}],"run":"x"}`: "{[{a 1} {b 2}] x} ",
		`{"run":"x","Problem":"none","Suggestion":"other"}`:                        "{[] x} ",
		`{"files":"a","run":"x"}`:                                                  `{[] } its files are not of the form {"PATH": "TEXT"}`,
		`{"run":["x"]}`:                                                            "{[] } its run is of the wrong type",
	} {
		entries := Parse(`[{"path":"a","body":"b","proof":` + proof + `}]`).Entries
		if p := entries[0].Proof; fmt.Sprint(p.Test, " ", p.Suggestion+p.Problem) != want {
			t.Errorf("%s gives %+v", proof, p)
		}
	}
}

func FuzzProof(f *testing.F) {
	f.Add(`{"files":{"a/../b":"1","./c":"2",".git/x":""},"run":"x","patch":"y"}`)
	f.Fuzz(func(t *testing.T, text string) {
		p := ReadProof([]byte(text))
		if p == nil {
			return
		} else if p.CheckSize() != nil {
			t.Errorf("%+v is beyond the limits", p)
		}
		for _, file := range p.Files {
			if name, err := CleanProofPath(file.Path); err == nil && (!filepath.IsLocal(name) || strings.HasPrefix(name, ".git/")) {
				t.Errorf("%q is taken as %q", file.Path, name)
			}
		}
	})
}
