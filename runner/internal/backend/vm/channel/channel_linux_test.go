package channel

import (
	"bytes"
	"errors"
	"strings"
	"testing"
)

func TestAStreamTakesNoMoreThanItsWindow(t *testing.T) {
	streams := NewStreams(New(new(bytes.Buffer)))
	if _, err := streams.Add(1); err != nil {
		t.Fatal(err)
	}
	for range window + 1 { // the last is for its end
		if err := streams.Handle(Frame{Kind: Data, ID: 1, Data: "x"}); err != nil {
			t.Fatal(err)
		}
	}
	_, twice := streams.Add(1)
	for name, err := range map[string]error{
		"one more":               streams.Handle(Frame{Kind: Data, ID: 1, Data: "x"}),
		"too large a chunk":      streams.Handle(Frame{Kind: Data, ID: 2, Data: strings.Repeat("x", chunk+1)}),
		"taking what never came": streams.Handle(Frame{Kind: Taken, ID: 1}),
		"opening it again":       twice,
	} {
		if !errors.Is(err, ErrProtocol) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestStreamsAreBoundedInNumber(t *testing.T) {
	streams, opened := NewStreams(New(new(bytes.Buffer))), 0
	for id := range uint64(4 * MaxStreams) {
		if _, err := streams.Add(id); err == nil {
			opened++
		}
	}
	if opened < MaxStreams || opened > 2*MaxStreams+1 {
		t.Errorf("%d streams were opened", opened)
	}
}
