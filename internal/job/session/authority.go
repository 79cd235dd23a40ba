package session

import (
	"encoding/pem"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fumehood/fumehood/internal/broker"
	"github.com/fumehood/fumehood/internal/textfile"
	"github.com/fumehood/fumehood/runner"
)

const (
	authorityName = "ca.pem"        // the run's authority
	bundleName    = "ca-bundle.pem" // the same, and then the system's
	maxBundle     = 4 << 20
)

// trustVariables name the file that each kind of client reads. Node adds its
// file to what it trusts; the others trust nothing else.
var trustVariables = map[string]string{
	"NODE_EXTRA_CA_CERTS": authorityName, "SSL_CERT_FILE": bundleName, "CURL_CA_BUNDLE": bundleName, "REQUESTS_CA_BUNDLE": bundleName,
}

// trustBroker has the sandbox trust the broker at its fixed addresses, beside
// all that it would trust otherwise, and returns the variables for that.
func (s *session) trustBroker(paths runner.Paths, b *broker.Broker) (env []string, err error) {
	authority := b.Authority()
	if authority == nil {
		return nil, nil
	}
	given, err := s.environment(runner.Paths{})
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{authorityName: nil, bundleName: systemAuthorities()}
	for variable, name := range trustVariables {
		if i := slices.IndexFunc(given, func(v string) bool { return strings.HasPrefix(v, variable+"=") }); i >= 0 {
			own := s.operatorsAuthorities(given[i][len(variable)+1:])
			if own == nil { // it means a file that only the sandbox has
				continue
			}
			name = "ca-" + strings.ToLower(variable) + ".pem"
			files[name] = own
		}
		env = append(env, variable+"="+path.Join(paths.Context, name))
	}
	for name, others := range files {
		file := filepath.Join(s.subject.ContextDir, name)
		// The mode is for a sandbox of another user, whatever the umask.
		if err := errors.Join(os.WriteFile(file, slices.Concat(authority, others), 0o644), os.Chmod(file, 0o644)); err != nil {
			return nil, err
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

// operatorsAuthorities returns the certificates in a file of the host that the
// setting read could show, and never a key that lies between them.
func (s *session) operatorsAuthorities(name string) (certificates []byte) {
	if !filepath.IsAbs(name) || checkReadable(s.plan, name, "") != nil {
		return nil
	}
	text, err := textfile.Read(name, maxBundle)
	if err == nil {
		text, err = textfile.Decode(text)
	}
	for block, rest := pem.Decode(text); block != nil && err == nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificates = append(certificates, pem.EncodeToMemory(block)...)
		}
	}
	return certificates
}
