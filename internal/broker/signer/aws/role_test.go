package aws

import (
	"testing"

	"github.com/fumehood/fumehood/internal/broker/signer"
)

// A reply gives whole keys or none, and an error quotes none of it.
func FuzzRoleKeys(f *testing.F) {
	reply := func(keys string) string {
		return "<R><AssumeRoleWithWebIdentityResult><Credentials>" + keys + "</Credentials></AssumeRoleWithWebIdentityResult></R>"
	}
	const pair = "<AccessKeyId>a</AccessKeyId><SecretAccessKey>b</SecretAccessKey>"
	f.Add(reply(pair + "<SessionToken>c</SessionToken><Expiration>2026-01-01T00:00:00Z</Expiration>"))
	f.Add(reply(pair + "<SessionToken>c</SessionToken><Expiration>soon</Expiration>"))
	f.Add(reply(pair + "<SessionToken>c&#10;d</SessionToken>"))
	f.Add(reply(pair))
	f.Fuzz(func(t *testing.T, reply string) {
		keys, err := readKeys([]byte(reply))
		if err != nil {
			if keys.HasKeys() || err.Error() != "the reply holds no keys" {
				t.Errorf("%+v, %v", keys, err)
			}
		} else if !keys.HasKeys() || keys.SessionToken == "" || !signer.FitsAHeader(keys.AccessKeyID+keys.SessionToken) {
			t.Errorf("%+v", keys)
		}
	})
}
