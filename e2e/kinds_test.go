package e2e

import (
	"bufio"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"jr2.local/e2e/system"
	"jr2.local/kit/api"
)

// The first two are the secrets of the vectors that GitHub and Slack publish.
const (
	githubSecret = "It's a Secret to Everybody"
	slackSecret  = "8f742231b10e8888abcd99yyyzzz85a5"
	hookToken    = "a-token-sent-in-clear"
	signingKey   = "the bytes behind a whsec"
	// copies is how many Hooks of one kind take samples that share an id.
	copies = 4
)

var discordKey = ed25519.NewKeyFromSeed([]byte("thirty-two bytes for a test key."))

// hooksWorld has a Hook of every kind. Its kind chat is Slack's, with follow-ups to the Target.
func hooksWorld(t *testing.T) *world {
	w := copyOf(t, "testdata/hooks").traced("http/protobuf")
	slack := read(t, inRepository(t, "machine/hookkind/kinds/slack.yaml"))
	check(t, w.Write("kinds/chat.yaml", strings.Replace(slack, "[https://hooks.slack.com]", "['"+w.target.URL+"']", 1)))
	check(t, w.Write(".env", fmt.Sprintf("GH=%q\nSLACK=%s\nTOKEN=%s\nWHSEC=whsec_%s\n",
		githubSecret, slackSecret, hookToken, base64.StdEncoding.EncodeToString([]byte(signingKey)))))
	config := `secrets:
  - { name: GH, valueFrom: { env: GH } }
  - { name: SLACK, valueFrom: { env: SLACK } }
  - { name: TOKEN, valueFrom: { env: TOKEN } }
  - { name: WHSEC, valueFrom: { env: WHSEC } }
hooks:
  github: { kind: github, secret: GH }
  gitlab: { kind: gitlab, secret: [TOKEN, WHSEC] }
  chat: { kind: chat, secret: [GH, SLACK] }
  sentry: { kind: sentry, secret: GH }
  standard: { kind: standard-webhooks, secret: WHSEC }
  alerts: { kind: alerts, secret: TOKEN }
`
	var chats strings.Builder
	for i := range copies {
		fmt.Fprintf(&chats, "  slack-%d: { kind: slack, secret: SLACK }\n  discord-%[1]d: { kind: discord, publicKey: '%x' }\n", i, discordKey.Public())
	}
	check(t, w.Write("jr2.yaml", config+chats.String()))
	return w.up()
}

func TestHookKinds(t *testing.T) {
	t.Parallel()
	w := hooksWorld(t)
	t.Run("real payloads", func(t *testing.T) { w.in(t).realPayloads() })
	t.Run("published vectors", func(t *testing.T) { w.in(t).vectors() })
	t.Run("only a genuine delivery reaches a Gate", func(t *testing.T) { w.in(t).forgeries() })
	t.Run("size", func(t *testing.T) { w.in(t).sizes() })
	t.Run("send", func(t *testing.T) { w.in(t).sendVerb() })
	t.Run("follow-ups", func(t *testing.T) { w.in(t).followUps() })
	for _, name := range []string{"runhost", "effector"} {
		t.Run("stalled "+name, func(t *testing.T) { w.in(t).stalled(name) })
	}
	t.Run("credentials stay at the door", func(t *testing.T) { w.in(t).credentialsStay() })
}

func (w *world) stranger() system.Client { return system.Client{URL: w.dev.URL} }

// post sends a delivery as a service does: again, if the door says that it is not stored.
func (w *world) post(c system.Client, hook, body string) (reply system.Reply) {
	w.t.Helper()
	w.await(func() error {
		if reply = w.do(c, http.MethodPost, api.PostDelivery.URL(hook), body); reply.Status == http.StatusServiceUnavailable {
			return fmt.Errorf("503: %s", reply.Body)
		}
		return nil
	})
	return reply
}

func (w *world) listen(name string) string {
	return w.start(w.operator, "listen", `{"name":"`+name+`"}`)
}

// callsOut matches what would let a sample's follow-up reach Slack or Discord.
var callsOut = regexp.MustCompile(`response_url|"token"`)

func (w *world) realPayloads() {
	t, dir := w.t, inShared(w.t, "payloads")
	for _, row := range strings.Split(strings.TrimSuffix(read(t, filepath.Join(dir, "expected.tsv")), "\n"), "\n")[1:] {
		cells := strings.Split(row, "\t")
		file, event, key, actor := cells[0], cells[1], cells[2], cells[3]
		body, kind, c := read(t, filepath.Join(dir, file)), filepath.Dir(file), w.stranger()
		body = callsOut.ReplaceAllStringFunc(body, strings.ToUpper)
		// lands reports whether the delivery was new to the Hook.
		lands := func(c system.Client, hook, body string) bool {
			before := len(w.hookLog(hook))
			if reply := w.post(c, hook, body); reply.Status != http.StatusOK {
				t.Fatalf("%s: %+v", file, reply)
			}
			var lines []api.HookLine
			w.await(func() error {
				if lines = w.hookLog(hook); len(lines) == before {
					return fmt.Errorf("%s left no line", file)
				}
				return nil
			})
			line := lines[len(lines)-before-1]
			if line.Key != key || line.OnBehalfOf != actor || line.Kind == api.LinePayloadRefused {
				t.Errorf("%s: %+v, want the key %q and onBehalfOf %q", file, line, key, actor)
			}
			return line.Kind != api.LineSeen
		}
		landed := false
		switch kind {
		case "github":
			form := url.Values{"payload": {body}}.Encode()
			landed = lands(c.AsGitHub(githubSecret, event, file, body), kind, body) &&
				lands(c.AsGitHub(githubSecret, event, file+" form", form).With("Content-Type", "application/x-www-form-urlencoded"), kind, form)
		case "gitlab":
			landed = lands(c.With("X-Gitlab-Token", hookToken).With("X-Gitlab-Event", event).With("X-Gitlab-Event-UUID", "shared"), kind, body)
		default:
			c = c.AsSlack(slackSecret, time.Now(), body).AsDiscord(discordKey, time.Now(), body)
			for i := 0; i < copies && !landed; i++ {
				landed = lands(c, fmt.Sprint(kind, "-", i), body)
			}
		}
		if !landed {
			t.Errorf("%s was taken for a repeat", file)
		}
	}
}

func (w *world) vectors() {
	// The signature is sound, so the door goes on to find that the body is no JSON.
	github := w.stranger().With("X-GitHub-Event", "push").With("X-Hub-Signature-256", "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17")
	equal(w.t, "GitHub's vector", w.post(github, "github", "Hello, World!").Status, http.StatusBadRequest)
	equal(w.t, "with one byte changed", w.post(github, "github", "Hello, World?").Status, http.StatusUnauthorized)

	// Slack's is years old. This kind is Slack's without the time check, and without follow-ups.
	w.printsAfter("Assembly", func() {
		check(w.t, w.Write("kinds/timeless.yaml", strings.NewReplacer("timestamp: headers", "# headers", "payload.?response_url", "payload.?nowhere").
			Replace(read(w.t, w.Path("kinds/chat.yaml")))))
		check(w.t, w.Replace("jr2.yaml", "hooks:\n", "hooks:\n  timeless: { kind: timeless, secret: SLACK }\n"))
	})
	const body = "token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V&channel_name=foobar" +
		"&user_id=U2CERLKJA&user_name=roadrunner&command=%2Fwebhook-collect&text=&response_url=https%3A%2F%2Fhooks.slack.com%2Fcommands" +
		"%2FT1DC2JH3J%2F397700885554%2F96rGlfmibIGlgcZRskXaIFfN&trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c"
	slack := w.stranger().With("X-Slack-Request-Timestamp", "1531420618").With("X-Slack-Signature", "v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503")
	equal(w.t, "Slack's vector today", w.post(slack, "chat", body).Status, http.StatusUnauthorized)
	w.await(func() error {
		reply := w.post(slack, "timeless", body)
		if !slices.ContainsFunc(w.hookLog("timeless"), func(line api.HookLine) bool { return line.OnBehalfOf == "U2CERLKJA" }) {
			return fmt.Errorf("the vector is not in the log, and got %+v", reply)
		}
		return nil
	})
}

// services are a body for each Hook that names NAME, and how a sender with that secret signs it.
var services = []struct {
	hook, secret, body string
	timed              bool
	sign               func(c system.Client, secret string, at time.Time, body string) system.Client
}{
	{"github", githubSecret, `{"ref":"NAME","x":"🚀"}`, false, func(c system.Client, secret string, _ time.Time, body string) system.Client {
		return c.AsGitHub(secret, "push", "genuine", body)
	}},
	{"chat", slackSecret, `command=%2Fgo&text=NAME&trigger_id=NAME&token=a-credential&x=1`, true, system.Client.AsSlack},
	{"discord-0", "key", `{"type":3,"id":"NAME","data":{"custom_id":"NAME"},"x":1}`, true, func(c system.Client, secret string, at time.Time, body string) system.Client {
		if secret == "" {
			return c.AsDiscord(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), at, body)
		}
		return c.AsDiscord(discordKey, at, body)
	}},
	{"sentry", githubSecret, `{"action":"resolved","data":{"issue":{"title":"NAME"}},"x":1}`, false, func(c system.Client, secret string, _ time.Time, body string) system.Client {
		return c.AsSentry(secret, "issue", "genuine", body)
	}},
	{"standard", signingKey, `{"type":"thing.done","data":"NAME","x":1}`, true, asStandard},
	{"gitlab", signingKey, `{"object_kind":"push","ref":"NAME","x":1}`, true, asStandard},
}

func asStandard(c system.Client, key string, at time.Time, body string) system.Client {
	return c.AsStandardWebhook(key, "genuine", at, body)
}

func (w *world) forgeries() {
	c := w.stranger()
	for _, s := range services {
		run, body, now := w.listen(s.hook), strings.ReplaceAll(s.body, "NAME", s.hook), time.Now()
		refused := map[string]system.Reply{
			"unsigned":        w.post(c, s.hook, body),
			"an empty secret": w.post(s.sign(c, "", now, body).With("X-Gitlab-Token", ""), s.hook, body),
			"a changed byte":  w.post(s.sign(c, s.secret, now, body), s.hook, strings.Replace(body, "x", "y", 1)),
			"ssl_check":       w.post(c, s.hook, body+"&ssl_check=1"),
			"a wrong token":   w.post(c.With("X-Gitlab-Token", hookToken+"x"), s.hook, body),
		}
		if s.timed {
			refused["stale"] = w.post(s.sign(c, s.secret, now.Add(-301*time.Second), body), s.hook, body)
			refused["early"] = w.post(s.sign(c, s.secret, now.Add(time.Hour), body), s.hook, body)
		}
		for how, reply := range refused {
			// A machine too loaded to check the signature in time says so instead.
			if reply.Status != http.StatusUnauthorized && !strings.Contains(reply.Body, "not confirmed") {
				w.t.Errorf("%s, %s: %+v", s.hook, how, reply)
			}
		}
		equal(w.t, s.hook+"'s run", w.status(run).Status, api.StatusActive)
		equal(w.t, s.hook+"'s answer", w.post(s.sign(c, s.secret, time.Now(), body), s.hook, body).Status, http.StatusOK)
		w.done(run)
	}
	equal(w.t, "the answer to a bare ssl_check", w.post(c, "chat", "token=t&ssl_check=1"), system.Reply{Status: http.StatusOK})
	ping := `{"type":0}`
	equal(w.t, "the answer to a PING of webhook events", w.post(c.AsDiscord(discordKey, time.Now(), ping), "discord-0", ping), system.Reply{Status: http.StatusNoContent})
}

func (w *world) sizes() {
	run := w.listen("large")
	commit := `{"id":"c","message":"` + strings.Repeat("m", 1000) + `"},`
	body := `{"ref":"large","commits":[` + strings.Repeat(commit, 24<<20/len(commit)+1) + `{}]}`
	// A loaded machine can make this outlast Envoy's wait, and it must land all the same.
	reply := w.post(w.stranger().AsGitHub(githubSecret, "push", "large", body), "github", body)
	if reply.Status != http.StatusOK && reply.Status != http.StatusGatewayTimeout {
		w.t.Fatalf("24 MiB were answered with %+v", reply)
	}
	w.done(run)

	// Neither body is ever finished, so each answer shows that the door did not wait for the rest.
	for framing, sent := range map[string]string{
		fmt.Sprint("Content-Length: ", api.MaxDelivery+1): "{",
		"Transfer-Encoding: chunked":                      fmt.Sprintf("%x\r\n%s", 1<<30, strings.Repeat(" ", api.MaxDelivery+1)),
	} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(w.dev.URL, "http://"))
		check(w.t, err)
		check(w.t, conn.SetDeadline(time.Now().Add(system.Patience)))
		go fmt.Fprintf(conn, "POST /hooks/github HTTP/1.1\r\nHost: door\r\nX-Hub-Signature-256: sha256=%064d\r\n%s\r\n\r\n%s", 0, framing, sent)
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		check(w.t, err)
		equal(w.t, "the status with "+framing, response.StatusCode, http.StatusRequestEntityTooLarge)
		conn.Close()
		response.Body.Close()
	}
}

func (w *world) sendVerb() {
	der, err := x509.MarshalPKCS8PrivateKey(discordKey)
	check(w.t, err)
	check(w.t, w.Write("test.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))))
	bodies := map[string]string{"alerts": `{"state":"firing","id":1,"name":"NAME"}`}
	for _, s := range services {
		bodies[s.hook] = s.body
	}
	for hook, body := range bodies {
		flags := map[string][]string{"discord-0": {"--key", "test.pem"}, "sentry": {"--event", "issue"}}[hook]
		check(w.t, w.Write("push.saved", "\uFEFF"+strings.ReplaceAll(body, "NAME", "sent")+"\r\n"))
		for range 2 { // The same file is a new delivery each time.
			run := w.listen("sent")
			// On a loaded machine the door's deadline may pass first. The delivery lands all the same.
			result, err := w.JR2(patient(w.t), append([]string{"hooks", "send", hook, "push.saved"}, flags...)...)
			late := regexp.MustCompile(`not stored yet|"pending"`).MatchString(result.Stdout + result.Stderr)
			if !late {
				check(w.t, err)
				contains(w.t, result.Stdout, run)
			}
			w.done(run)
		}
	}
	contains(w.t, w.jr2Fails(2, "hooks", "send", "discord-0", "push.saved"), "--key")
}

func (w *world) chatClick(name string) string {
	return url.Values{"payload": {fmt.Sprintf(`{"type":"block_actions","trigger_id":%q,"token":"a-credential","user":{"id":"U1"},`+
		`"response_url":"%s/a-credential/%[1]s","actions":[{"action_id":"go","value":%[1]q}]}`, name, w.target.URL)}}.Encode()
}

func (w *world) postChat(body string) system.Reply {
	return w.do(w.stranger().AsSlack(slackSecret, time.Now(), body), http.MethodPost, api.PostDelivery.URL("chat"), body)
}

func (w *world) awaitLine(kind, delivery string) (line api.HookLine) {
	w.await(func() error {
		for _, line = range w.hookLog("chat") {
			if line.Kind == kind && line.Delivery == delivery {
				return nil
			}
		}
		return fmt.Errorf("the log has no %s line for %s", kind, delivery)
	})
	return line
}

// followedUp checks that the one follow-up of a delivery holds the Gate's reply, escaped.
func (w *world) followedUp(name string) {
	equal(w.t, "the follow-up's status", w.awaitLine(api.LineFollowUp, name).Status, http.StatusCreated)
	equalJSON(w.t, "the follow-up", []byte(w.onlyRequest("/a-credential/"+name).Body),
		`{"replace_original":false,"response_type":"ephemeral","text":"&lt;!channel&gt; `+name+`"}`)
}

func (w *world) followUps() {
	run := w.listen("click")
	equal(w.t, "the answer to a click", w.postChat(w.chatClick("click")), system.Reply{Status: http.StatusOK})
	w.followedUp("click")
	output, err := json.Marshal(w.done(run))
	check(w.t, err)
	contains(w.t, string(output), "block_actions")
	holdsNone(w.t, string(output), "a-credential")

	w.postChat(w.chatClick("click"))
	w.awaitLine(api.LineSeen, "click")

	// The same listener under another name is no host of the kind.
	w.postChat(strings.Replace(w.chatClick("elsewhere"), "127.0.0.1", "localhost", 1))
	contains(w.t, w.awaitLine(api.LineFollowUp, "elsewhere").Detail, "not posted")
	equal(w.t, "the posts", len(w.target.Requests("/a-credential/")), 1)
}

// stalled stops a service until the answers have come, so they cannot have waited for it.
func (w *world) stalled(name string) {
	runs := []string{w.listen(name + "-command"), w.listen(name + "-click"), w.listen(name + "-alert")}
	_, err := w.dev.Signal(name, syscall.SIGSTOP)
	check(w.t, err)
	resume := func() { _, _ = w.dev.Signal(name, syscall.SIGCONT) }
	defer resume()
	command := w.postChat(fmt.Sprintf("command=%%2Fgo&text=%s-command&trigger_id=%[1]s-command&response_url=%s/a-credential/%[1]s-command", name, w.target.URL))
	click := w.postChat(w.chatClick(name + "-click"))
	alert := `{"action":"resolved","data":{"issue":{"title":"` + name + `-alert"}}}`
	machine := w.do(w.stranger().AsSentry(githubSecret, "issue", name, alert), http.MethodPost, api.PostDelivery.URL("sentry"), alert)
	resume()

	contains(w.t, command.Body, "ephemeral", "not confirmed yet")
	equal(w.t, "the answer to the click", click, system.Reply{Status: http.StatusOK})
	equal(w.t, "the status for a machine", machine.Status, http.StatusServiceUnavailable)
	for _, run := range runs {
		w.done(run)
	}
	w.followedUp(name + "-command")
	w.followedUp(name + "-click")
}

func (w *world) credentialsStay() {
	logs, err := w.dev.Logs()
	check(w.t, err)
	w.await(func() error {
		if !strings.Contains(w.collector.Dump(), "/follow-ups") {
			return errors.New("no span of a follow-up has come")
		}
		return nil
	})
	holdsNone(w.t, fmt.Sprint(logs, w.collector.Dump(), w.jr2("hooks", "chat", "--limit", "1000")), "a-credential", hookToken, slackSecret)
	for _, service := range []string{"hookdoor", "runhost", "effector", "authn"} {
		files, err := w.dev.Files(service)
		check(w.t, err)
		holdsNone(w.t, fmt.Sprintf("%s", files), hookToken)
	}

	// A secret that is emptied opens nothing.
	w.printsAfter("has no value", func() { check(w.t, w.Replace(".env", hookToken, "")) })
	equal(w.t, "an empty token's status", w.post(w.stranger().With("Authorization", "Bearer "), "alerts", `{"state":"firing"}`).Status, http.StatusUnauthorized)
}

func holdsNone(t *testing.T, text string, credentials ...string) {
	t.Helper()
	for _, credential := range credentials {
		if at := strings.Index(text, credential); at >= 0 {
			t.Errorf("a credential has leaked: %q", text[max(at-200, 0):at+len(credential)])
		}
	}
}
