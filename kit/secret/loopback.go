package secret

import "net/netip"

// IsLoopback reports whether host is this machine, the one place where a secret may go without TLS.
func IsLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && addr.IsLoopback()
}
