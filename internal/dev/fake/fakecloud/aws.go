package fakecloud

import (
	"bufio"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/fumehood/fumehood/internal/dev/fake/fakemodel"
)

const framesType = "application/vnd.amazon.eventstream"

func (c *Cloud) assumeRole(x exchange) error {
	if err := c.trade(x, "/", asForm, "sts.amazonaws.com", map[string]string{
		"Action": "AssumeRoleWithWebIdentity", "Version": "2011-06-15", "RoleArn": role, "RoleSessionName": "fumehood", "WebIdentityToken": "*",
	}); err != nil {
		return err
	}
	session, keys := c.issue("bedrock")
	_, err := fmt.Fprintf(x.w, `<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><AssumeRoleWithWebIdentityResult><Credentials>
		<AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey><SessionToken>%s</SessionToken><Expiration>%s</Expiration>
		</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`, keys.keyID, keys.secretKey, session, keys.expiry.UTC().Format(time.RFC3339Nano))
	return err
}

func (c *Cloud) mantle(x exchange) error {
	if err := c.authenticateAtAWS(x, "bedrock-mantle"); err != nil {
		return err
	}
	var request struct{ Model string }
	if _ = json.Unmarshal(x.body, &request); !c.Lenient && x.Method == http.MethodPost && !strings.HasPrefix(request.Model, "openai.") {
		return refuse(http.StatusNotFound, "The model %q does not exist", request.Model)
	}
	target, ok := strings.CutPrefix(x.URL.RequestURI(), "/openai")
	if !ok {
		return refuse(http.StatusNotFound, "no such endpoint")
	}
	return c.forward(x, fakemodel.OpenAI, target)
}

func (c *Cloud) bedrock(x exchange) error {
	if err := c.authenticateAtAWS(x, "bedrock"); err != nil {
		return err
	}
	path := strings.Split(x.URL.EscapedPath(), "/")
	if len(path) != 4 || path[1] != "model" || x.Method != http.MethodPost {
		return refuse(http.StatusNotFound, "UnknownOperationException")
	}
	model, _ := url.PathUnescape(path[2]) // the server has parsed it
	if !c.Lenient && !strings.Contains(model, "anthropic.") && !strings.HasPrefix(model, "arn:") {
		return refuse(http.StatusBadRequest, "The provided model identifier is invalid.")
	}
	switch action := path[3]; action {
	case "converse", "converse-stream":
		return c.converse(x, model, action != "converse")
	case "invoke", "invoke-with-response-stream":
		return c.invoke(x, model, action != "invoke")
	case "count-tokens":
		var request struct {
			Input struct{ InvokeModel struct{ Body []byte } }
		}
		if json.Unmarshal(x.body, &request) != nil || !json.Valid(request.Input.InvokeModel.Body) {
			return refuse(http.StatusBadRequest, "malformed input request")
		}
		writeJSON(x.w, http.StatusOK, object{"inputTokens": fakemodel.InputTokens})
		return nil
	}
	return refuse(http.StatusNotFound, "UnknownOperationException")
}

func (c *Cloud) invoke(x exchange, model string, stream bool) error {
	x, err := c.asMessages(x, "bedrock-2023-05-31", model, stream, "model", "stream")
	if err != nil {
		return err
	}
	resp, err := c.ask(x, fakemodel.Anthropic, "/v1/messages")
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if !stream || resp.StatusCode != http.StatusOK {
		return relay(x.w, resp)
	}
	x.w.Header().Set("Content-Type", framesType)
	lines := bufio.NewScanner(resp.Body)
	for lines.Buffer(nil, 64<<20); lines.Scan(); {
		if event, ok := strings.CutPrefix(lines.Text(), "data: "); ok && event != `{"type":"ping"}` {
			if _, err := (flushing{x.w}).Write(Chunk(event)); err != nil {
				return err
			}
		}
	}
	return lines.Err()
}

// Chunk is the frame in which Bedrock sends a model's own event.
func Chunk(event string) []byte {
	return Frame("chunk", `{"bytes":"`+base64.StdEncoding.EncodeToString([]byte(event))+`","p":"abcdef"}`)
}

// Frame is one event of Amazon's binary stream, made without Amazon's library.
func Frame(kind, payload string) []byte {
	var headers []byte
	for _, h := range [][2]string{{":event-type", kind}, {":content-type", asJSON}, {":message-type", "event"}} {
		const isString = 7
		headers = append(append(append(headers, byte(len(h[0]))), h[0]...), isString)
		headers = append(binary.BigEndian.AppendUint16(headers, uint16(len(h[1]))), h[1]...)
	}
	frame := binary.BigEndian.AppendUint32(nil, uint32(16+len(headers)+len(payload)))
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(headers)))
	frame = binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame))
	frame = append(append(frame, headers...), payload...)
	return binary.BigEndian.AppendUint32(frame, crc32.ChecksumIEEE(frame))
}
