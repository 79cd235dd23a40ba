package broker

import (
	"bytes"
	"encoding/base64"
	"strings"
	"testing"

	"github.com/aws/smithy-go/eventstream"

	"github.com/fumehood/fumehood/internal/broker/jsontree"
	"github.com/fumehood/fumehood/internal/dev/testkit"
	"github.com/fumehood/fumehood/redact"
)

// Whatever comes in, only whole frames go out, and none holds a known secret.
func FuzzFrames(f *testing.F) {
	secret := testkit.Secret()
	b := New(Config{Redactor: redact.New(), OnEvent: func(Event) error { return nil }})
	b.Learn("KEY", secret)
	f.Add("chunk", `{"text":"KEY"}`, true, []byte(nil))
	f.Add("chunk", `{"bytes":"KEY!"}`, false, []byte(nil))
	f.Add("about KEY", `{"message":"KEY"}`, false, []byte("\x00\x00\x00\x10\x00"))
	// The frame is built here, since no mutation would find its checksums.
	f.Fuzz(func(t *testing.T, kind, payload string, inBase64 bool, rest []byte) {
		if payload = strings.ReplaceAll(payload, "KEY", secret); inBase64 {
			payload = `{"bytes":"` + base64.StdEncoding.EncodeToString([]byte(payload)) + `"}`
		}
		frame := eventstream.Message{Payload: []byte(payload)}
		frame.Headers.Set(":event-type", eventstream.StringValue(strings.ReplaceAll(kind, "KEY", secret)))
		var in, out bytes.Buffer
		if eventstream.NewEncoder().Encode(&in, frame) != nil {
			return
		}
		in.Write(rest)
		if err := (&Exchange{broker: b}).relayFrames(&out, &in, nil); err == nil && out.Len() == 0 {
			t.Error("the frame was lost")
		}
		testkit.Lacks(t, out.String(), secret)
		for out.Len() > 0 {
			frame, err := eventstream.NewDecoder().Decode(&out, nil)
			if err != nil {
				t.Fatal(err)
			}
			if chunk, _ := jsontree.Parse(string(frame.Payload)); kind == "chunk" {
				event, _ := base64.StdEncoding.DecodeString(chunk.Get("bytes").Str())
				testkit.Lacks(t, string(event), secret)
			}
		}
	})
}
