package system

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"
)

// Certificate is a server's, signed by itself, with its key. Both are PEM.
type Certificate struct{ Public, Key []byte }

// NewCertificate makes a Certificate for an IP address.
func NewCertificate(ip string) Certificate {
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, IPAddresses: []net.IP{net.ParseIP(ip)}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	// None of these fails on such input.
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	public, _ := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, _ := x509.MarshalPKCS8PrivateKey(key)
	return Certificate{pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: public}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})}
}

// Write puts tls.crt and tls.key in dir.
func (c Certificate) Write(dir string) error {
	return errors.Join(os.WriteFile(filepath.Join(dir, "tls.crt"), c.Public, 0o600), os.WriteFile(filepath.Join(dir, "tls.key"), c.Key, 0o600))
}

// Pool returns roots that trust only c.
func (c Certificate) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(c.Public)
	return pool
}
