package custodian

import (
	"net"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"jr2.local/kit/api"
)

var hostName = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

// readTarget gives host:port its one spelling. Where text has no port it takes port, which may be empty.
func readTarget(text, port string) (string, error) {
	host, given, err := net.SplitHostPort(text)
	if err != nil {
		host, given, _ = net.SplitHostPort(text + ":" + port) // A failure leaves both empty.
	}
	number, err := strconv.ParseUint(given, 10, 16)
	host = plainName(host)
	address, notAddress := netip.ParseAddr(host)
	if notAddress == nil {
		host = address.WithZone("").String()
	}
	if err != nil || number == 0 || notAddress != nil && (len(host) > 253 || !hostName.MatchString(host)) {
		return "", api.Errorf(http.StatusBadRequest, "%.100q is not a host and a port", text)
	}
	return net.JoinHostPort(host, strconv.FormatUint(number, 10)), nil
}

func plainName(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

func prefixes(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

func within(ranges []netip.Prefix, address netip.Addr) bool {
	return slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(address) })
}

var (
	unspecified = prefixes("0.0.0.0/8", "::/128")
	// metadata has the services of clouds that are not link-local: of Alibaba, Oracle, Azure, AWS, Google, Linode and Scaleway.
	metadata = prefixes("100.100.100.200/32", "192.0.0.192/32", "fd00:c1::a9fe:a9fe/128", "168.63.129.16/32",
		"fd00:ec2::/32", "fd20:ce::254/128", "fd00:a9fe:a9fe::1/128", "fd00:42::42/128")

	// These end in an IPv4 address: mapped, compatible, translated, and NAT64's two.
	endsInIPv4 = prefixes("::ffff:0:0/96", "::/96", "::ffff:0:0:0/96", "64:ff9b::/96", "64:ff9b:1::/48")
	sixToFour  = netip.MustParsePrefix("2002::/16")
	teredo     = netip.MustParsePrefix("2001::/32")
)

// forms returns an address, and the IPv4 address that it stands for if there is one.
func forms(address netip.Addr) []netip.Addr {
	address = address.WithZone("")
	switch b := address.As16(); {
	case within(endsInIPv4, address):
		return []netip.Addr{address, netip.AddrFrom4([4]byte(b[12:]))}
	case sixToFour.Contains(address):
		return []netip.Addr{address, netip.AddrFrom4([4]byte(b[2:]))}
	case teredo.Contains(address):
		return []netip.Addr{address, netip.AddrFrom4([4]byte{^b[12], ^b[13], ^b[14], ^b[15]})}
	}
	return []netip.Addr{address}
}

// closed lists the addresses that depend on where the Custodian runs.
type closed struct{ machine, instance []netip.Prefix }

// why says what an address is if Workspace code may not reach it, and is otherwise empty.
func (c closed) why(address netip.Addr) string {
	for _, a := range forms(address) {
		switch {
		case a.IsLoopback():
			return "a loopback address"
		case a.IsLinkLocalUnicast():
			return "a link-local address"
		case within(unspecified, a):
			return "an unspecified address"
		case !a.IsGlobalUnicast():
			return "a multicast or broadcast address"
		case within(metadata, a):
			return "a cloud's metadata service"
		case within(c.machine, a):
			return "an address of this machine"
		case within(c.instance, a):
			return ownService
		}
	}
	return ""
}

const ownService = "one of the Instance's own services"
