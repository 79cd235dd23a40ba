package aws

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"net/url"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"

	"github.com/fumehood/fumehood/internal/broker/signer"
	"github.com/fumehood/fumehood/internal/broker/signer/oidc"
	"github.com/fumehood/fumehood/internal/broker/signer/token"
)

// useRole trades the job's identity for the keys of a role.
func (a *Account) useRole(env signer.Environment) error {
	role, errRole := env.Required(signer.Form{Pattern: `arn:aws[a-z-]*:iam::\d{12}:role/[!-~]+`, Example: "arn:aws:iam::123456789012:role/review"}, "AWS_ROLE_ARN")
	session, errSession := env.Optional(signer.Form{Pattern: `[\w+=,.@-]{2,64}`, Example: "review-42"}, "AWS_ROLE_SESSION_NAME")
	identity, errIdentity := oidc.Find(env, "AWS_WEB_IDENTITY_TOKEN_FILE", "sts.amazonaws.com")
	address := cmp.Or(env.First("AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"), signer.Variable{Name: "AWS_REGION", Value: "https://" + a.Host("sts") + "/"})
	sts, errSTS := token.NewEndpoint(env, address.Name, address.Value)
	if err := cmp.Or(errRole, errSession, errIdentity, errSTS); err != nil {
		return err
	}
	a.credential.From = "AWS_ROLE_ARN and that role's policies"
	keys := token.Renewing(a.credential.From, func(ctx context.Context) (sdk.Credentials, time.Duration, error) {
		proof, err := identity(ctx)
		if err != nil {
			return sdk.Credentials{}, 0, err
		}
		reply, err := sts.PostForm(ctx, url.Values{
			"Action": {"AssumeRoleWithWebIdentity"}, "Version": {"2011-06-15"},
			"RoleArn": {role.Value}, "RoleSessionName": {cmp.Or(session.Value, "fumehood")}, "WebIdentityToken": {proof},
		})
		if err != nil {
			return sdk.Credentials{}, 0, err
		}
		keys, err := readKeys(reply)
		for _, secret := range []string{keys.AccessKeyID, keys.SecretAccessKey, keys.SessionToken} {
			env.Learn("aws-role-key", secret)
		}
		return keys, time.Until(keys.Expires), err
	})
	a.keys, a.credential.Prepare = keys.Get, keys.Prepare
	return nil
}

func readKeys(reply []byte) (sdk.Credentials, error) {
	var response struct {
		Keys struct {
			ID                            string `xml:"AccessKeyId"`
			SecretAccessKey, SessionToken string
			Expiration                    time.Time
		} `xml:"AssumeRoleWithWebIdentityResult>Credentials"`
	}
	err := xml.Unmarshal(reply, &response) // which may quote the reply
	keys := response.Keys
	if err != nil || keys.ID == "" || keys.SecretAccessKey == "" || keys.SessionToken == "" || !signer.FitsAHeader(keys.ID+keys.SessionToken) {
		return sdk.Credentials{}, errors.New("the reply holds no keys")
	}
	return sdk.Credentials{AccessKeyID: keys.ID, SecretAccessKey: keys.SecretAccessKey, SessionToken: keys.SessionToken, Expires: keys.Expiration}, nil
}
