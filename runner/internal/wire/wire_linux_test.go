package wire

import (
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"
)

var samples = []Message{
	{Kind: Build, Plan: &Plan{Tier: "a", View: View{Mounts: []Mount{{"/\xff", ""}}, Links: map[string]string{"/bin": "usr/bin"}}, Overlay: true, Deny: []Rule{{"rm", ""}}}},
	{Kind: Start, Command: &Command{Args: []string{"", strings.Repeat("x", 1<<20)}, HomeFiles: map[string][]byte{"a": {0, 255}}}},
	{Kind: Report, Event: Event{Attempt: &Attempt{ID: 1 << 63, Address: Address{IP: [16]byte{15: 1}, Port: 53}}}},
	{Kind: Done, Result: Result{Status: -1, Signal: 9, Limit: LimitDisk}},
}

func TestMessagesArriveAsTheyWereSent(t *testing.T) {
	ours, socket, err := Pair()
	if err != nil {
		t.Fatal(err)
	}
	defer ours.Close()
	go func() {
		theirs := NewConn(socket)
		defer theirs.Close()
		for _, m := range samples {
			_ = theirs.Send(m, os.Stdin)
		}
	}()
	for _, want := range samples {
		got, err := ours.Receive()
		if err != nil || len(got.Files()) != 1 {
			t.Fatalf("got %d files and %v", len(got.Files()), err)
		}
		if got.files, got.FileCount = nil, 0; !reflect.DeepEqual(got, want) {
			t.Errorf("a message of kind %d has changed", want.Kind)
		}
	}
	if _, err := ours.Receive(); !errors.Is(err, ErrClosed) {
		t.Errorf("got %v at the end", err)
	}
}

func FuzzDecode(f *testing.F) {
	for _, m := range []Message{samples[0], samples[2], samples[3]} {
		f.Add(encode(nil, reflect.ValueOf(m)))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second Message
		if _, err := decode(data, reflect.ValueOf(&first).Elem()); err != nil {
			return
		}
		if rest, err := decode(encode(nil, reflect.ValueOf(first)), reflect.ValueOf(&second).Elem()); err != nil || len(rest) > 0 || !reflect.DeepEqual(first, second) {
			t.Errorf("%+v came back as %+v, with %v", first, second, err)
		}
	})
}

func TestWhichAddressesAreLocal(t *testing.T) {
	v6 := func(ip string) string {
		return "\x0a\x00\x01\x02\x00\x00\x00\x00" + strings.Repeat("\x00", 16-len(ip)) + ip
	}
	for raw, want := range map[string]bool{
		"\x02\x00\x01\x02\x7f\x00\x00\x02": true, "\x02\x00\x01\x02\x00\x00\x00\x00": true, "\x02\x00\x01\x02\xc0\x00\x02\x01": false,
		v6(""): true, v6("\x01"): true, v6("\xff\xff\x7f\x00\x00\x01"): true, v6("\xff\xff\xc0\x00\x02\x01"): false, v6("\x7f\x00\x00\x01"): false,
	} {
		if a, ok := ParseAddress([]byte(raw)); !ok || a.Port != 258 || a.Local() != want {
			t.Errorf("%q: got %v, local: %v", raw, a, a.Local())
		}
	}
}
