package fakecloud

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

// authenticateAtAWS takes a Bedrock API key, or checks a signature of version 4.
// That is worked out here, without Amazon's library, which made it.
func (c *Cloud) authenticateAtAWS(x exchange, service string) error {
	if c.login == "bedrock/key" {
		if c.authenticate(x, "nothing", bearerOf(c.login)) != nil {
			return refuse(http.StatusForbidden, "Authentication failed: Please make sure your API Key is valid.")
		}
		return nil
	}
	session, stamp := x.Header.Get("X-Amz-Security-Token"), x.Header.Get("X-Amz-Date")
	keys, ok := c.lookUp(session, "bedrock")
	if c.login == "bedrock/action" {
		keys, ok = grant{keyID: c.accessKeyID(), secretKey: c.otherSecret}, session == c.key
	}
	parts := regexp.MustCompile(`^AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)$`).FindStringSubmatch(x.Header.Get("Authorization"))
	if !ok || parts == nil || parts[1] != keys.keyID {
		return refuse(http.StatusForbidden, "The security token included in the request is invalid or expired.")
	}
	signedAt, err := time.Parse("20060102T150405Z", stamp)
	scope, signed := signedAt.Format("20060102")+"/"+Region+"/"+service+"/aws4_request", strings.Split(parts[3], ";")
	if err != nil || time.Since(signedAt).Abs() > 5*time.Minute || parts[2] != scope || !slices.Contains(signed, "host") {
		return refuse(http.StatusForbidden, "The signature has expired, or its scope is not %s.", scope)
	}
	for name := range x.Header {
		if name = strings.ToLower(name); strings.HasPrefix(name, "x-amz") && !slices.Contains(signed, name) {
			return refuse(http.StatusForbidden, "The header %s is not signed.", name)
		}
	}
	key := []byte("AWS4" + keys.secretKey)
	for _, text := range append(strings.Split(scope, "/"), "AWS4-HMAC-SHA256\n"+stamp+"\n"+scope+"\n"+digest([]byte(canonical(x, signed)))) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		key = mac.Sum(nil)
	}
	if hex.EncodeToString(key) != parts[4] {
		return refuse(http.StatusForbidden, "The request signature we calculated does not match the signature you provided. The canonical request was %s", canonical(x, signed))
	}
	x.Header.Del("Authorization")
	x.Header.Del("X-Amz-Security-Token")
	return nil
}

func canonical(x exchange, signed []string) string {
	escapedAgain := strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(x.URL.EscapedPath()))
	lines := []string{x.Method, escapedAgain, strings.ReplaceAll(x.URL.Query().Encode(), "+", "%20")}
	for _, name := range signed {
		value := strings.Join(x.Header.Values(name), ",")
		if name == "host" {
			value = x.Host
		}
		lines = append(lines, name+":"+strings.Join(strings.Fields(value), " "))
	}
	return strings.Join(append(lines, "", strings.Join(signed, ";"), digest(x.body)), "\n")
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
