package redact_test

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"testing"

	"github.com/fumehood/fumehood/redact"
)

func TestMasksBelongToTheirViewAndAreNoFindings(t *testing.T) {
	r, value, secret := redact.New(), rand.Text(), rand.Text()
	masks := r.WithMasks()
	if err := errors.Join(masks.Add("mine", value), masks.Add("mine", secret[:10]), r.AddSecret("KEY", secret)); err != nil {
		t.Fatal(err)
	}
	text, found := masks.Redact(value + " " + hex.EncodeToString([]byte(value)) + " " + secret)
	if text.String() != "[REDACTED:mine] [REDACTED:mine] [REDACTED:KEY]" || len(found) != 1 || !found[0].Known {
		t.Errorf("got %q and %v", text, found)
	}
	if r.Sprintf("%s", value).String() != value || masks.Sprintf("%s", value).String() == value {
		t.Error("the value must be masked by its view, and by no other")
	}
	if err := masks.Add("mine", "no"); !errors.Is(err, redact.ErrTooShort) {
		t.Errorf("a short value gave %v", err)
	}
}
