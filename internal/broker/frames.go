package broker

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"

	"github.com/aws/smithy-go/eventstream"

	"github.com/fumehood/fumehood/internal/broker/jsontree"
)

// FramesType is the media type of Amazon's binary event stream.
const FramesType = "application/vnd.amazon.eventstream"

// relayFrames takes each frame apart, masks it and puts it together again, since
// it has a length and checksums, and a model's events lie in base64 within.
func (x *Exchange) relayFrames(out io.Writer, body io.Reader, watch func(string) error) error {
	if _, err := out.Write(nil); err != nil { // the headers, at once
		return err
	}
	in, decoder, encoder := bufio.NewReader(body), eventstream.NewDecoder(), eventstream.NewEncoder()
	var encoded bytes.Buffer
	for {
		if _, err := in.Peek(1); errors.Is(err, io.EOF) {
			return nil
		}
		frame, err := decoder.Decode(io.LimitReader(in, MaxBody), nil)
		if err != nil {
			return fmt.Errorf("reading a frame of at most %d MiB: %w", MaxBody>>20, err)
		}
		document, err := x.maskFrame(&frame)
		if err == nil && watch != nil {
			err = watch(document)
		}
		if encoded.Reset(); err == nil {
			err = encoder.Encode(&encoded, frame)
		}
		if err == nil {
			_, err = out.Write(encoded.Bytes())
		}
		if err != nil {
			return err
		}
	}
}

// maskFrame returns the frame's document: the event in a chunk, or else an
// object with the payload under the name of its type.
func (x *Exchange) maskFrame(frame *eventstream.Message) (document string, err error) {
	kind := ""
	for i, header := range frame.Headers {
		frame.Headers[i].Name = x.maskIncoming(header.Name)
		switch value := header.Value.(type) {
		case eventstream.StringValue:
			frame.Headers[i].Value = eventstream.StringValue(x.maskIncoming(string(value)))
		case eventstream.BytesValue:
			frame.Headers[i].Value = eventstream.BytesValue(x.maskIncoming(string(value)))
		}
		if header.Name == ":event-type" {
			kind = header.Value.String()
		}
	}
	if kind != "chunk" {
		payload := x.maskIncoming(string(frame.Payload))
		frame.Payload = []byte(payload)
		return "{" + jsontree.Quote(kind) + ":" + payload + "}", nil
	}
	chunk, _ := jsontree.Parse(string(frame.Payload)) // without a root there are no bytes
	event, err := base64.StdEncoding.DecodeString(chunk.Get("bytes").Str())
	if err != nil || len(event) == 0 {
		return "", errors.New("a chunk of the stream is malformed, so it cannot be checked")
	}
	document = x.maskIncoming(string(event))
	frame.Payload = []byte(`{"bytes":"` + base64.StdEncoding.EncodeToString([]byte(document)) + `"}`)
	return document, nil
}
