// Package aws signs requests to Amazon Bedrock. Of Amazon's library it uses the
// signature alone, and not the search for credentials.
package aws

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"net/http"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/fumehood/fumehood/internal/broker/signer"
	"github.com/fumehood/fumehood/internal/broker/signer/key"
)

// KeyVariable holds a Bedrock API key.
const KeyVariable = "AWS_BEARER_TOKEN_BEDROCK"

// Account is a credential in a region.
type Account struct {
	Region     string
	credential signer.Credential // without a Signer if keys sign
	keys       func(context.Context) (sdk.Credentials, error)
}

// Open takes an API key, or else access keys, or else a role to assume.
func Open(env signer.Environment) (a Account, err error) {
	region, errRegion := env.Required(signer.Form{Pattern: `[a-z]+(-[a-z]+)+-\d+`, Example: "us-east-1"}, "AWS_REGION", "AWS_DEFAULT_REGION")
	a.Region = region.Value
	if a.credential, err = key.Open(env, key.Bearer(KeyVariable)); err != nil || a.credential.Signer != nil {
		return a, cmp.Or(err, errRegion)
	}
	switch {
	case env.First("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY").IsSet():
		err = a.useKeys(env)
	case env.First("AWS_ROLE_ARN").IsSet():
		err = a.useRole(env)
	case env.First("AWS_PROFILE").IsSet():
		err = errors.New(`AWS_PROFILE is not read; run eval "$(aws configure export-credentials --format env)" first`)
	default:
		err = signer.NoCredential("AWS_ROLE_ARN, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or " + KeyVariable)
	}
	return a, cmp.Or(err, errRegion)
}

func (a *Account) useKeys(env signer.Environment) error {
	id, errID := env.Secret("AWS_ACCESS_KEY_ID")
	secret, errSecret := env.Secret("AWS_SECRET_ACCESS_KEY")
	session, errSession := env.Secret("AWS_SESSION_TOKEN")
	switch err := cmp.Or(errID, errSecret, errSession); {
	case err != nil:
		return err
	case !id.IsSet():
		return errors.New("AWS_SECRET_ACCESS_KEY is set, but AWS_ACCESS_KEY_ID is not")
	case !secret.IsSet():
		return errors.New("AWS_ACCESS_KEY_ID is set, but AWS_SECRET_ACCESS_KEY is not")
	case strings.HasPrefix(id.Value, "ASIA") && !session.IsSet():
		return errors.New("AWS_ACCESS_KEY_ID is a temporary key, but AWS_SESSION_TOKEN is not set")
	}
	a.credential.From = "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN"
	a.keys = func(context.Context) (sdk.Credentials, error) {
		return sdk.Credentials{AccessKeyID: id.Value, SecretAccessKey: secret.Value, SessionToken: session.Value}, nil
	}
	return nil
}

// For returns the credential for a service, by the name that it has in signatures.
func (a Account) For(service string) signer.Credential {
	c := a.credential
	if c.Signer == nil {
		c.Signer = signature{a, service, v4.NewSigner()}
	}
	return c
}

// Host returns a service's host in the account's region.
func (a Account) Host(service string) string {
	domain := "amazonaws.com"
	if strings.HasPrefix(a.Region, "cn-") {
		domain = "amazonaws.com.cn"
	} else if strings.HasPrefix(a.Region, "eusc-") {
		domain = "amazonaws.eu"
	}
	return service + "." + a.Region + "." + domain
}

type signature struct {
	account Account
	service string
	v4      *v4.Signer
}

func (s signature) Sign(r *http.Request, body string) error {
	keys, err := s.account.keys(r.Context())
	if err != nil {
		return err
	}
	digest := sha256.Sum256([]byte(body))
	return s.v4.SignHTTP(r.Context(), keys, r, hex.EncodeToString(digest[:]), s.service, s.account.Region, time.Now())
}
