package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"jr2.local/kit/api"
)

// deployService is one environment's. A region is healthy at its third poll, except that the version
// "bad" fails in eu-west. It takes the version "dropped" in ap-south, and then drops the connection.
type deployService struct {
	token string

	mu       sync.Mutex
	versions map[string]string
	calls    []deployCall
}

type deployCall struct {
	run, act, region string
	at               time.Time
}

func (s *deployService) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	parts := strings.Split(strings.TrimPrefix(r.URL.Path, "/rollouts/"), "/")
	if r.Header.Get("Authorization") != "Bearer "+s.token || len(parts) < 2 {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	call := deployCall{run: parts[0], region: parts[1], at: time.Now()}
	state := "progressing"
	switch {
	case r.Method == http.MethodGet:
		call.act = "poll"
		if s.versions[call.run] == "bad" && call.region == "eu-west" {
			state = "failed"
		} else if len(s.timesLocked(call)) >= 2 {
			state = "healthy"
		}
	case len(parts) > 2:
		call.act = parts[2]
	default:
		var deploy struct{ Version string }
		_ = json.Unmarshal(body, &deploy) // The test notices a version that is missing.
		call.act, s.versions[call.run] = "deploy", deploy.Version
	}
	s.calls = append(s.calls, call)
	if call.act == "deploy" && s.versions[call.run] == "dropped" && call.region == "ap-south" {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(w, `{"state": %q}`, state)
}

// timesLocked says when the calls like this one came.
func (s *deployService) timesLocked(like deployCall) (times []time.Time) {
	for _, call := range s.calls {
		if like.at = call.at; call == like {
			times = append(times, call.at)
		}
	}
	return times
}

func (s *deployService) polls(run, region string) []time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.timesLocked(deployCall{run: run, act: "poll", region: region})
}

// acts lists these runs' calls in order, with repeated polls as one.
func (s *deployService) acts(runs ...string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var acts []string
	for _, call := range s.calls {
		if slices.Contains(runs, call.run) {
			acts = append(acts, call.act+" "+call.region)
		}
	}
	acts = slices.CompactFunc(acts, func(a, b string) bool { return a == b && strings.HasPrefix(a, "poll") })
	return strings.Join(acts, ", ")
}

// rolloutEnvironment runs the folder with --env name, against a deploy service of its own.
func (w world) rolloutEnvironment(name, inPlaceOf string) (*world, *deployService) {
	w.t.Helper()
	service := &deployService{token: "token-of-" + name, versions: map[string]string{}}
	server := httptest.NewServer(service)
	w.t.Cleanup(server.Close)
	check(w.t, w.Replace("jr2."+name+".yaml", inPlaceOf, server.URL))
	check(w.t, w.Write(".env."+name, "DEPLOY_TOKEN="+service.token+"\n"))
	in := *w.Instance
	in.Environment = name
	w.Instance = &in
	return &w, service
}

func TestOneFolderRollsOutInTwoEnvironments(t *testing.T) {
	t.Parallel()
	folder := newWorld(t)
	check(t, folder.Copy(inRepository(t, "examples/rollout")))
	check(t, folder.Replace("jr2.yaml", "[5s, 10s, 20s,", "[10ms, 50ms, 200ms,"))
	staging, stagingService := folder.rolloutEnvironment("staging", "https://deploy.staging.example.com")
	production, service := folder.rolloutEnvironment("production", "https://deploy.example.com")
	staging.up()
	production.up()

	rollOut := func(w *world, name, version string) string {
		return w.start(w.as("ci"), "rollout", fmt.Sprintf(`{"service": %q, "version": %q}`, name, version))
	}
	found := func(w *world, flags ...string) (runs []string) {
		for _, run := range decode[api.RunList](t, w.jr2(append([]string{"runs"}, flags...)...)).Runs {
			runs = append(runs, run.RunID)
		}
		return runs
	}
	const everyRegion = "deploy ap-south, poll ap-south, deploy eu-west, poll eu-west, deploy us-east, poll us-east"

	// A deploy in doubt waits for a person, and the next rollout of its service waits behind it.
	inDoubt := rollOut(production, "cart", "dropped")
	production.await(func() error { return lacks(fmt.Sprint(production.status(inDoubt).Gates), "region.inDoubt") })
	next := rollOut(production, "cart", "v3")

	// Neither holds up another service, or the same service in staging.
	bad, staged := rollOut(production, "search", "bad"), rollOut(staging, "cart", "v3")
	equalJSON(t, "output in staging", staging.done(staged).Output, `{"regions": ["staging-eu", "staging-us"]}`)
	equal(t, "calls in staging", stagingService.acts(staged, bad, inDoubt), "deploy staging-eu, poll staging-eu, deploy staging-us, poll staging-us")
	polls := stagingService.polls(staged, "staging-eu")
	if len(polls) != 3 || polls[1].Sub(polls[0]) < 45*time.Millisecond || polls[2].Sub(polls[1]) < 195*time.Millisecond {
		t.Errorf("the polls came at %v, want three, with pauses of 50 ms and 200 ms or more", polls)
	}
	equalJSON(t, "output of the bad version", production.endedAs(bad, api.StatusFailed).Output,
		`{"reason": "rolled back", "detail": "eu-west: the deploy failed"}`)
	equal(t, "calls of the bad version", service.acts(bad),
		"deploy ap-south, poll ap-south, deploy eu-west, poll eu-west, rollback eu-west, rollback ap-south")

	equal(t, "status of the next rollout", production.status(next).Status, api.StatusQueued)
	equal(t, "calls for cart so far", service.acts(inDoubt, next), "deploy ap-south")
	equal(t, "runs in doubt", found(production, "--outcome", "unknown"), []string{inDoubt})
	equal(t, "runs in doubt in staging", found(staging, "--outcome", "unknown"), nil)
	equal(t, "rollouts of cart", found(production, "--label", "service=cart"), []string{next, inDoubt})
	equal(t, "rollouts of cart v3 in staging", found(staging, "--label", "service=cart", "--label", "version=v3"), []string{staged})

	production.answer(production.as("on-call"), inDoubt, "region.inDoubt", "arrived")
	production.done(inDoubt)
	production.done(next)
	equal(t, "calls for cart", service.acts(inDoubt, next), everyRegion+", "+everyRegion)
}
