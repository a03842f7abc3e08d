package config

import "os"

// rootFiles are where Debian and Alpine, Red Hat, SUSE and others keep their certificates.
var rootFiles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem",
}

// SystemRoots gives the machine's own certificates as PEM, for a program that takes only one file of them.
// chosen is the value of SSL_CERT_FILE.
func SystemRoots(chosen string) string {
	for _, path := range append([]string{chosen}, rootFiles...) {
		if roots, err := os.ReadFile(path); err == nil {
			return string(roots)
		}
	}
	return ""
}
