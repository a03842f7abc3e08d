package compile

import (
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var (
	storeAuthority = regexp.MustCompile(`^\w+://(?:[^/?]*@)?([^/?]*)`)
	storeHostParam = regexp.MustCompile(`(?:^|[\s?&])(?:host|hostaddr)\s*=\s*'?([^\s&']+)`)
)

// StoreHosts lists the hosts that the address of a Postgres or a Redis names, for [Site.Own]. Postgres takes
// several, and also as host=… in a query or among its keywords.
func StoreHosts(address string) (hosts []string) {
	for _, match := range slices.Concat(storeAuthority.FindAllStringSubmatch(address, 1), storeHostParam.FindAllStringSubmatch(address, -1)) {
		list, _ := url.PathUnescape(match[1]) // What cannot be read names no host.
		for host := range strings.SplitSeq(list, ",") {
			if name, _, err := net.SplitHostPort(host); err == nil {
				host = name
			}
			if !strings.HasPrefix(host, "/") { // That is a socket's folder.
				hosts = append(hosts, strings.ToLower(strings.Trim(host, "[]")))
			}
		}
	}
	return sortedSet(hosts)
}
