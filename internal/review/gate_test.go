package review

import "testing"

func TestGate(t *testing.T) {
	var unset, gate Gate
	for _, item := range []string{"critical", "HIGH", "critical"} {
		if err := gate.Add(item); err != nil {
			t.Fatal(err)
		}
	}
	if gate.Add("severe") == nil {
		t.Error("an unknown item was taken")
	}
	for _, c := range []struct {
		Evidence
		fails bool
	}{
		{Evidence{}, false}, {Evidence{Worst: Medium}, false}, {Evidence{Worst: High}, true}, {Evidence{Worst: Critical}, true}, {Evidence{Missing: "there is none"}, true},
	} {
		if err := gate.Check(c.Evidence); (err != nil) != c.fails || unset.Check(c.Evidence) != nil {
			t.Errorf("%+v: %v", c.Evidence, err)
		}
	}
}
