package session

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/policy"
	"github.com/fumehood/fumehood/runner"
)

const (
	authorityName = "ca.pem"        // the run's authority
	bundleName    = "ca-bundle.pem" // the same, and then the system's
)

// trustVariables name the file that each kind of client reads. Node adds its
// file to what it trusts; the others trust nothing else.
var trustVariables = map[string]string{
	"NODE_EXTRA_CA_CERTS": authorityName, "SSL_CERT_FILE": bundleName, "CURL_CA_BUNDLE": bundleName, "REQUESTS_CA_BUNDLE": bundleName,
}

// trustBroker has the sandbox trust the broker at its fixed addresses, and
// returns the variables for that. One that the operator has set is left alone.
func (s *session) trustBroker(paths runner.Paths, b *broker.Broker) (env []string, err error) {
	authority := b.Authority()
	if authority == nil {
		return nil, nil
	}
	for name, content := range map[string][]byte{authorityName: authority, bundleName: slices.Concat(authority, systemAuthorities())} {
		file := filepath.Join(s.subject.ContextDir, name)
		// The mode is for a sandbox of another user, whatever the umask.
		if err := errors.Join(os.WriteFile(file, content, 0o644), os.Chmod(file, 0o644)); err != nil {
			return nil, err
		}
	}
	for name, file := range trustVariables {
		if !slices.ContainsFunc(s.plan.Policy.Env, func(v policy.Variable) bool { return v.Name == name }) {
			env = append(env, name+"="+path.Join(paths.Context, file))
		}
	}
	return env, nil
}

// systemAuthorities returns the distribution's bundle, which every sandbox is shown anyway.
func systemAuthorities() []byte {
	for _, name := range []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"} {
		if bundle, err := os.ReadFile(name); err == nil {
			return bundle
		}
	}
	return nil
}
