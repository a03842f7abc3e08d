package custodian

import (
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestClosedAddresses(t *testing.T) {
	t.Parallel()
	c := closed{machine: prefixes("198.51.100.7/32"), instance: prefixes("10.96.0.0/12", "fd12::/64")}
	for want, addresses := range map[string]string{
		"loopback":     "127.0.0.1 127.8.9.1 ::1 ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::7f00:1 2002:7f00:1:: 2001:0:1:1::80ff:fffe",
		"link-local":   "169.254.169.254 fe80::1 fe80::1%eth0 ::ffff:0:a9fe:a9fe",
		"unspecified":  "0.0.0.0 0.1.2.3 ::",
		"multicast":    "224.0.0.1 ff02::1 255.255.255.255",
		"metadata":     "100.100.100.200 168.63.129.16 fd00:ec2::254 fd00:ec2::254%eth0",
		"this machine": "198.51.100.7",
		"Instance's":   "10.100.0.1 fd12::5",
		"":             "198.51.100.8 10.0.0.1 192.168.1.1 2001:db8::1 64:ff9b::cb00:7101 fd13::5",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if got := c.why(netip.MustParseAddr(address)); !strings.Contains(got, want) || want == "" && got != "" {
				t.Errorf("%s is %q, want %q", address, got, want)
			}
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		b := rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, 7, 10, 51, 100, 127, 169, 198, 200, 224, 254}), 4, 4).Draw(t, "address")
		form := rapid.SampledFrom([]string{"::ffff:%x:%x", "::ffff:0:%x:%x", "64:ff9b::%x:%x", "2002:%x:%x::1"}).Draw(t, "form")
		four, six := netip.AddrFrom4([4]byte(b)), netip.MustParseAddr(fmt.Sprintf(form, b[:2], b[2:]))
		if c.why(four) != c.why(six) {
			t.Fatalf("%s is %q, and %s is %q", four, c.why(four), six, c.why(six))
		}
	})
}

func connect(target string) string {
	return "CONNECT " + target + " HTTP/1.1\r\nHost: " + target + "\r\n\r\n"
}

func TestNothingClosedIsDialled(t *testing.T) {
	w := newWorld(t)
	w.sandbox.Own = []string{"DB.test", "gone.test", "192.0.2.0/28", "192.0.2.99"}
	w.managerAt("manager.test:8081")
	for name, address := range map[string]string{
		"db.test": "192.0.2.50", "alias.test": "::ffff:192.0.2.50", "manager.test": "192.0.2.60", "home.test": "127.0.0.1", "example.com": "192.0.2.1",
	} {
		w.names[name] = []string{address}
	}
	w.start()
	for host, why := range map[string]string{
		"db.test.": ownService, "gone.test": ownService, "alias.test": ownService, "192.0.2.60": ownService, "192.0.2.3": ownService,
		"[::ffff:192.0.2.99]": ownService, "home.test": "loopback", "198.51.100.7": "this machine",
	} {
		w.has(w.send(connect(host+":5432")), "403 Forbidden", why)
		w.has(w.ask("http://"+host+"/").body, why)
	}
	w.has(w.ask(api1, bearer).body, ownService)
	w.has(w.send(connect("open.example.com:0")), "400 Bad Request", "not a host and a port")
	w.has(w.send(connect("nowhere.test:443")), "502 Bad Gateway", "lookup nowhere.test")
	w.do(func() {
		if len(w.dialled) > 0 {
			t.Errorf("it dialled %v", w.dialled)
		}
	})
}

func TestAnOutageOfDNSOpensNothing(t *testing.T) {
	w := newWorld(t)
	g := newGuard(w.network(), []string{"db.test"})
	for _, step := range []struct {
		answer []string
		want   string
	}{{nil, "cannot tell"}, {[]string{"192.0.2.50"}, ownService}, {nil, ownService}} {
		w.names["db.test"], g.at = step.answer, time.Time{}
		_, err := g.dial(t.Context(), "192.0.2.50:5432")
		w.has(fmt.Sprint(err), step.want)
	}
}

func TestOtherHostsAreReachedWithNothingSwapped(t *testing.T) {
	w := newWorld(t)
	echo := func(rw http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(rw, r.Host, " ", r.Header) }
	w.serve("203.0.113.1:443", echo)
	w.serve("203.0.113.1:80", echo)
	w.names["open.example.com"] = []string{"198.51.100.7", "203.0.113.9", "203.0.113.1"}
	w.start()
	w.has(w.ask("https://open.example.com/", bearer).body, "open.example.com", tokenStandIn)
	w.has(w.ask("http://example.com/api/v1", bearer).body, "example.com", tokenStandIn)
	// A client may send before the answer to its CONNECT, and close its half.
	w.has(w.send(connect("open.example.com:80")+"GET / HTTP/1.1\r\nHost: early\r\n\r\n"), "200 Connection established", "early map[]")
	w.do(func() { w.lacks(fmt.Sprint(w.dialled), "198.51.100.7") })
}

func TestHeadersConnectionsAndTheLogAreBounded(t *testing.T) {
	w := newWorld(t).start()
	w.has(w.send("GET /healthz HTTP/1.1\r\nHost: a\r\nLong: "+strings.Repeat("x", 60<<10)+"\r\n\r\n"), "200 OK")
	w.has(w.send("GET /healthz HTTP/1.1\r\nHost: a\r\nLong: "+strings.Repeat("x", 70<<10)+"\r\n\r\n"), "431")

	log := &refusalLog{Logger: slog.New(slog.NewJSONHandler(w, nil))}
	l := &limited{must(net.Listen("tcp", "127.0.0.1:0")), make(chan struct{}, 1), log}
	defer l.Close()
	dial := func() net.Conn {
		conn := must(net.Dial("tcp", l.Addr().String()))
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	dial()
	first := must(l.Accept())
	accepted := make(chan net.Conn)
	go func() { accepted <- must(l.Accept()) }()
	w.has(string(must(io.ReadAll(dial()))), "503", "connections open already")
	_ = first.Close()
	dial()
	_ = (<-accepted).Close()

	for range 2 * maxLines {
		log.refused(http.StatusForbidden, "a", "b")
	}
	if lines := strings.Count(w.log(), "\n"); lines != maxLines+1 {
		t.Errorf("%d lines are logged", lines)
	}
}

func FuzzTarget(f *testing.F) {
	for _, seed := range []string{"Example.COM.:0443", "[::1]", "[fe80::1%eth0]:80", "a b:1", ":80", "a:65536"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		target, err := readTarget(text, "443")
		if err != nil {
			return
		}
		if again, err := readTarget(target, ""); again != target || strings.ContainsAny(target, " /@%\r\n") {
			t.Fatalf("%q is %q, and then %q (%v)", text, target, again, err)
		}
	})
}
