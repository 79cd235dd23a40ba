// Package authority makes the certificates by which a broker answers for fixed
// addresses, such as api.github.com, inside one sandbox.
package authority

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"time"
)

// lifetime outlasts the longest job that a runner allows, which is five days.
const lifetime = 7 * 24 * time.Hour

// Authority can vouch for a few names and for nothing else. Its key never
// leaves this process's memory.
type Authority struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// New makes an authority for names.
func New(names []string) (*Authority, error) {
	if len(names) == 0 { // to a client, no constraint means every name
		return nil, errors.New("an authority needs the names that it is limited to")
	}
	template := newTemplate("Fumehood, for one run")
	template.KeyUsage, template.IsCA, template.MaxPathLenZero = x509.KeyUsageCertSign, true, true
	template.PermittedDNSDomains, template.PermittedDNSDomainsCritical = names, true
	for _, size := range []int{net.IPv4len, net.IPv6len} { // a constraint on names says nothing of addresses
		template.ExcludedIPRanges = append(template.ExcludedIPRanges, &net.IPNet{IP: make(net.IP, size), Mask: make(net.IPMask, size)})
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	return &Authority{certificate, key}, err
}

// PEM returns the certificate that clients are to trust.
func (a *Authority) PEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.certificate.Raw})
}

// Issue makes a server's certificate for name.
func (a *Authority) Issue(name string) (*tls.Certificate, error) {
	template := newTemplate("Fumehood's broker")
	template.KeyUsage, template.DNSNames = x509.KeyUsageDigitalSignature, []string{name}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.certificate, key.Public(), a.key)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

func newTemplate(title string) *x509.Certificate {
	now := time.Now()
	return &x509.Certificate{
		Subject: pkix.Name{CommonName: title}, NotBefore: now.Add(-time.Hour), NotAfter: now.Add(lifetime),
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}, BasicConstraintsValid: true,
	}
}
