package policy

import (
	"fmt"
	"testing"
)

func inputsOf(text string) ([]Variable, error) {
	given, err := FromEnv(InputPrefix, func(name string) string { return map[string]string{"INPUT_ACTION": "a/b@v1", "INPUT_WITH": text}[name] })
	if err != nil {
		return nil, err
	}
	p, err := Resolve(given, nil, nil)
	if err != nil {
		return nil, err
	}
	return p.With, nil
}

func TestInputsAsPeopleWriteThem(t *testing.T) {
	const want = "[{a x: y=z true} {b  true} {c 1.10 true}]"
	for _, text := range []string{
		"a=x: y=z\nb=\nc=1.10", "\ufeff# inputs\r\n- a=x: y=z\r\n\r\n- b=\r\n- c=1.10\r\n",
		"a: 'x: y=z'\nb:\nc: 1.10 # the version", "\ufeff\r\n# inputs\r\na: >-\r\n  x:\r\n  y=z\r\nb: \"\"\r\nc: 1.10\r\n",
	} {
		if got, err := inputsOf(text); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"a", "a=1\nA=2", "a=one\nmore text", "a: [1]", "a: 1\na: 2"} {
		if got, err := inputsOf(text); err == nil {
			t.Errorf("%q gives %v", text, got)
		}
	}
}

func FuzzInputs(f *testing.F) {
	f.Add("a: |\n  b\nc: d")
	f.Fuzz(func(t *testing.T, text string) {
		inputs, _ := inputsOf(text)
		for _, input := range inputs {
			if !isInputName(input.Name) {
				t.Errorf("an input is named %q", input.Name)
			}
		}
	})
}
