package app_test

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"jr2.local/kit/api"
	"jr2.local/kit/config"
	"jr2.local/kit/servicetest"
)

const (
	review = `{"action":"submitted","review":{"body":"ship it 🚀 <b>"},"sender":{"login":"reviewer-1"}}`
	taken  = `"seen":false,"delivered":[{`
	seen   = `"seen":true,"delivered":[]`
)

func aReview(id, body string) post { return post{event: "pull_request_review", id: id, body: body} }

func digest(body string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(body))) }

func TestDeliveryReachesRunhostInBothEncodings(t *testing.T) {
	r := newRig(t)
	const series = `jr2_hookdoor_deliveries_total{hook="github",result="delivered"}`
	before := r.metric(series)
	for i, body := range []string{review, url.Values{"payload": {review}}.Encode()} {
		id := fmt.Sprint("d-", i)
		r.expect(r.send(aReview(id, body)), http.StatusOK, `{"delivery":"`+id+`",`+taken)
		want := api.Delivery{
			Hook: "github", Kind: "github", ID: id, Digest: digest(body),
			Key: "pull_request_review.submitted", OnBehalfOf: "reviewer-1", Payload: []byte(review),
		}
		if got := r.deliveries()[i]; !reflect.DeepEqual(got, want) {
			t.Errorf("runhost got %+v, want %+v", got, want)
		}
	}
	r.expectLog()
	if got := r.metric(series) - before; got != 2 {
		t.Errorf("%s grew by %v, want 2", series, got)
	}
}

func TestMissingIDUnknownKeyAndCredentials(t *testing.T) {
	r := newRig(t)
	body := `{"repository":{"id":1,"temp_clone_token":"t"}}`
	r.expect(r.send(post{event: "invented", body: body}), http.StatusOK, digest(body))
	if got := r.deliveries()[0]; got.ID != digest(body) || got.Key != "invented" || string(got.Payload) != `{"repository":{"id":1}}` {
		t.Errorf("runhost got %+v with %s", got, got.Payload)
	}
}

func TestStrangersAreRefusedAndNotLogged(t *testing.T) {
	r := newRig(t)
	r.expect(r.send(post{hook: "nobody", body: review}), http.StatusNotFound, "no such Hook")
	// No byte of these bodies is ever sent, so the answers cannot depend on one.
	r.expect(r.replyOn(r.announce(api.MaxDelivery, "", "")), http.StatusUnauthorized, "unauthorized")
	r.expect(r.replyOn(r.announce(api.MaxDelivery, "sha256=abc", "")), http.StatusUnauthorized, "unauthorized")
	if asked := locked(r, func() int { return r.macsAsked }); asked != 0 {
		t.Errorf("the effector was asked %d times", asked)
	}
	for _, p := range []post{
		{event: "pull_request_review", body: review + " "}, {event: "ping", body: "{}"}, {event: "push", body: "not JSON"},
	} {
		p.signature = sign(review)
		r.expect(r.send(p), http.StatusUnauthorized, "unauthorized")
	}
	r.expectLog()
	if got := r.deliveries(); got != nil {
		t.Errorf("runhost got %+v", got)
	}
}

func TestTooLargeIsRefusedAndSeldomLogged(t *testing.T) {
	r := newRig(t)
	r.expect(r.send(post{signature: sign(""), body: strings.Repeat(" ", api.MaxDelivery+1), chunked: true}), http.StatusRequestEntityTooLarge, "26214400")
	r.expectLog(api.LineTooLarge)
	for range 30 {
		r.expect(r.replyOn(r.announce(api.MaxDelivery+1, "", "")), http.StatusRequestEntityTooLarge, "26214400")
	}
	if lines := r.log(); len(lines) < 5 || len(lines) > 10 || lines[0].Status != http.StatusRequestEntityTooLarge {
		t.Errorf("31 refusals gave the lines %+v", lines)
	}
}

func TestBodyThatBreaksOff(t *testing.T) {
	r := newRig(t)
	conn := r.announce(100, sign(review), "{")
	if err := conn.(*net.TCPConn).CloseWrite(); err != nil {
		t.Fatal(err)
	}
	r.expect(r.replyOn(conn), http.StatusBadRequest, "broke off")
	r.expectLog()
}

func TestStalledSenderGets408(t *testing.T) {
	t.Parallel() // It waits out the sender's grace, after the tests that read metrics.
	r := newRig(t)
	stalled := r.announce(100, sign(review), "{")
	r.expect(r.send(aReview("d-1", review)), http.StatusOK, taken)
	r.expect(r.replyOn(stalled), http.StatusRequestTimeout, "too slowly")
}

func TestWhatRunhostNeverSeesIsLoggedAndClaimsNothing(t *testing.T) {
	r := newRig(t)
	r.expect(r.send(aReview("d-1", `{"action":`)), http.StatusBadRequest, "malformed JSON")
	r.expect(r.send(aReview(strings.Repeat("x", 257), review)), http.StatusBadRequest, "the delivery id is longer")
	r.expect(r.send(post{event: "ping", id: "d-1", body: review}), http.StatusOK, `{"ok":true}`)
	wrong := aReview("d-1", `{"action":"submitted","review":{"id":"7"},"sender":{"login":"reviewer-1"}}`)
	for range 2 {
		r.expect(r.send(wrong), http.StatusOK, `"payloadRefused":{"kind":"github","key":"pull_request_review.submitted","issues":["/review/id: `)
	}

	lines := r.expectLog(api.LineUnreadable, api.LineUnreadable, api.LineHandshake, api.LinePayloadRefused, api.LinePayloadRefused)
	if line := lines[0]; line.Status != http.StatusBadRequest || !strings.Contains(line.Detail, "malformed JSON") {
		t.Errorf("the unreadable line is %+v", line)
	}
	if line := lines[3]; line.Hook != "github" || line.Delivery != "d-1" || line.OnBehalfOf != "reviewer-1" || line.Outcome.PayloadRefused == nil {
		t.Errorf("the payload-refused line is %+v", line)
	}
	r.expect(r.send(aReview("d-1", review)), http.StatusOK, taken)
}

func TestOutagesAre503AndClaimNothing(t *testing.T) {
	r := newRig(t)
	r.set(func() { r.refusal = api.Unavailable("no Assembly is published", nil) })
	r.expect(r.send(aReview("d-1", review)), http.StatusServiceUnavailable, "no Assembly is published")
	r.set(func() { r.refusal = api.Errorf(http.StatusForbidden, "words for hookdoor alone") })
	r.expect(r.send(aReview("d-1", review)), http.StatusServiceUnavailable, "send it again")
	r.set(func() { r.refusal = nil })
	r.expect(r.send(aReview("d-1", review)), http.StatusOK, taken)

	r.runhost.Close()
	r.expect(r.send(aReview("d-2", review+" ")), http.StatusServiceUnavailable, "send it again")
	r.expect(r.send(post{event: "ping", body: "{}"}), http.StatusOK, `{"ok":true}`)
	r.effector.Close()
	r.expect(r.send(aReview("d-3", "not JSON")), http.StatusServiceUnavailable, "the signature cannot be checked")
}

func TestDeliveryLandsAfterItsSenderHangsUp(t *testing.T) {
	r := newRig(t)
	conn := r.announce(2, sign("{}"), "")
	r.set(func() { r.beforeMac = func(int64) { conn.Close(); time.Sleep(50 * time.Millisecond) } })
	fmt.Fprint(conn, "{}")
	servicetest.Eventually(t, "runhost has the delivery", func() bool { return len(r.deliveries()) == 1 })
}

func (r *rig) redisClient() *redis.Client {
	options, err := redis.ParseURL(r.redis.URL)
	if err != nil {
		r.t.Fatal(err)
	}
	client := redis.NewClient(options)
	r.t.Cleanup(func() { client.Close() })
	return client
}

func TestRedisAnswersARepeatForAWhile(t *testing.T) {
	r := newRig(t)
	var id, body string
	// The door passes over a slow Redis, so on a loaded machine this may take a few tries.
	servicetest.Eventually(t, "hookdoor logs a repeat itself", func() bool {
		id, body = id+"d", cmp.Or(body, review)+" "
		r.expect(r.send(aReview(id, body)), http.StatusOK, taken)
		r.expect(r.send(aReview(id, body)), http.StatusOK, seen)
		return len(r.log()) > 0
	})
	if line := r.expectLog(api.LineSeen)[0]; line.Delivery != id || line.Key == "" || !line.Outcome.Seen {
		t.Errorf("the line is %+v", line)
	}
	client := r.redisClient()
	for _, key := range []string{"test:first:hook:github:id:" + id, "test:first:hook:github:digest:" + digest(body)} {
		if ttl := client.TTL(t.Context(), key).Val(); ttl <= 0 || ttl >= time.Hour {
			t.Errorf("%s lives for %v", key, ttl)
		}
	}
}

func TestRepeatsAreRightWhateverRedisDoes(t *testing.T) {
	r := newRig(t)
	repeats := func() {
		t.Helper()
		r.expect(r.send(aReview("d-1", review)), http.StatusOK, seen)
		r.expect(r.send(aReview("d-1", review+" ")), http.StatusOK, seen)
		r.expect(r.send(aReview("d-2", review)), http.StatusOK, `{"delivery":"d-2",`+seen)
	}

	r.expect(r.send(aReview("d-1", review)), http.StatusOK, taken)
	repeats()
	r.expect(r.send(post{hook: "other", event: "pull_request_review", id: "d-1", body: review}), http.StatusOK, taken)

	if err := r.redisClient().FlushAll(t.Context()).Err(); err != nil {
		t.Fatal(err)
	}
	repeats()
	// Those repeats claimed neither their new id nor their new body.
	r.expect(r.send(aReview("d-2", review+" ")), http.StatusOK, taken)

	r.redis.Stop()
	repeats()
	r.expect(r.send(aReview("d-3", review+"  ")), http.StatusOK, taken)
}

func TestADeliveryThatARestoreLostIsTakenAgain(t *testing.T) {
	r := newRig(t)
	var last post
	servicetest.Eventually(t, "Redis knows a delivery", func() bool {
		id := rand.Text()
		last = aReview(id, strings.Replace(review, "{", `{"id":"`+id+`",`, 1))
		r.expect(r.send(last), http.StatusOK, taken)
		return len(r.redisClient().Keys(t.Context(), "*:id:"+id).Val()) > 0
	})
	locked(r, func() bool {
		clear(r.claims)
		r.epoch = "second"
		return true
	})
	servicetest.Eventually(t, "runhost is asked again", func() bool {
		r.send(last)
		return locked(r, func() bool { return len(r.claims) > 0 })
	})
}

func TestCopiesAtOnceAreTakenOnce(t *testing.T) {
	r := newRig(t)
	replies := make([]reply, 100)
	var senders sync.WaitGroup
	for i := range replies {
		senders.Go(func() { replies[i] = r.send(aReview("d-1", review)) })
	}
	senders.Wait()
	fresh := 0
	for _, got := range replies {
		if !r.expect(got, http.StatusOK, "d-1").Seen {
			fresh++
		}
	}
	if lines := len(r.log()) + len(r.deliveries()); fresh != 1 || lines != len(replies) {
		t.Errorf("%d copies were taken and %d logged, want 1 and all", fresh, lines)
	}
}

func TestHooksFollowTheConfig(t *testing.T) {
	r := newRig(t)
	r.settings.Hooks = map[string]config.Door{"renamed": {Kind: "github", Secrets: []string{"GH_HOOK"}}, "keyless": {Kind: "github", Secrets: []string{"GONE"}}}
	r.door.Reconfigure(t, r.files())
	r.expect(r.send(post{event: "push", body: "{}"}), http.StatusNotFound, "no such Hook")
	r.expect(r.send(post{hook: "keyless", event: "push", body: "{}"}), http.StatusServiceUnavailable, "cannot be checked")

	r.settings.Hooks = map[string]config.Door{"renamed": {Kind: "gitea", Secrets: []string{"GH_HOOK"}}}
	if err := r.files().Write(r.door.Dir); err != nil {
		t.Fatal(err)
	}
	servicetest.Eventually(t, "the config is refused", func() bool { return strings.Contains(r.door.ConfigState().Problem, `"gitea"`) })
	r.expect(r.send(post{hook: "renamed", event: "push", body: "{}"}), http.StatusOK, taken)
}
