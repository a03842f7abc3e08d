package custodian

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
)

// authority is the Sandbox's CA, which only that Sandbox trusts.
type authority struct {
	ca tls.Certificate
	// key is that of every certificate it issues.
	key *ecdsa.PrivateKey
}

func newAuthority(certificate, key string) (_ *authority, err error) {
	a := &authority{}
	if a.ca, err = tls.X509KeyPair([]byte(certificate), []byte(key)); err != nil {
		return nil, err
	}
	a.key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	return a, err
}

// issue costs less than the handshake that follows it, so nothing is kept.
func (a *authority) issue(target string) (tls.Certificate, error) {
	host, _, _ := net.SplitHostPort(target)
	template := &x509.Certificate{
		Subject:   pkix.Name{Organization: []string{"jr2"}, OrganizationalUnit: []string{"a bound host"}},
		NotBefore: a.ca.Leaf.NotBefore, NotAfter: a.ca.Leaf.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, a.ca.Leaf, a.key.Public(), a.ca.PrivateKey)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: a.key}, err
}
