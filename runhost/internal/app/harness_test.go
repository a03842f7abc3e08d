package app_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/config"
	"jr2.local/kit/local"
	"jr2.local/kit/servicetest"
	"jr2.local/kit/wire"
	"jr2.local/machine/assembly"
	"jr2.local/machine/source"
	"jr2.local/runhost/internal/app"
)

var postgres *local.TestServer

func TestMain(m *testing.M) {
	var err error
	if postgres, err = local.SharedPostgres(); err != nil {
		log.Fatal(err)
	}
	defer postgres.Close()
	m.Run()
}

// instance is a database of its own, and the settings of the replicas on it.
type instance struct {
	t        *testing.T
	database string
	redis    string
	settings config.Runhost
	// epoch is the --epoch of the replicas that start.
	epoch string
}

func newInstance(t *testing.T, effectors ...string) *instance {
	t.Helper()
	t.Parallel()
	name := "test_" + strings.ToLower(rand.Text())
	in := &instance{t: t, database: postgres.URL, redis: local.TestRedis(t).URL}
	in.sql("CREATE DATABASE " + name)
	address, _ := url.Parse(postgres.URL)
	address.Path = name
	in.database = address.String()
	in.settings = config.Runhost{
		Common: config.Common{Peers: map[api.Service][]string{api.Effector: effectors}},
		URL:    "https://jr2.example", RetainSeconds: 3600,
		Directory: caller.Directory{
			People: map[string]caller.Person{"github:lead-1": {Name: "lead", Groups: []string{"leads"}}, "github:reviewer-2": {Name: "reviewer"}},
			Groups: map[string]caller.May{"leads": {caller.Answer: only("review", "waiting")}},
		},
		Hooks: map[string]config.Hook{
			"github":   {Kind: "github", Answer: caller.Grant{All: true}},
			"personal": {Kind: "github", Answer: caller.Grant{All: true}, ActAsPerson: true},
			"narrow":   {Kind: "github", Answer: only("approval")},
		},
	}
	return in
}

// sql runs a statement, and scans its one row if there is somewhere to put it.
func (in *instance) sql(statement string, into ...any) {
	in.t.Helper()
	ctx := context.Background()
	connection, err := pgx.Connect(ctx, in.database)
	if err != nil {
		in.t.Fatal(err)
	}
	defer connection.Close(ctx)
	if len(into) > 0 {
		err = connection.QueryRow(ctx, statement).Scan(into...)
	} else {
		_, err = connection.Exec(ctx, statement)
	}
	if err != nil {
		in.t.Fatalf("%s: %v", statement, err)
	}
}

func (in *instance) count(from string) (n int) {
	in.t.Helper()
	in.sql("SELECT count(*) FROM "+from, &n)
	return n
}

// client talks to one replica as one Caller.
type client struct {
	servicetest.Replica
	t   *testing.T
	who caller.Caller
	key string
}

func (in *instance) replica() client { return in.replicaOn(in.database) }

func (in *instance) replicaOn(database string) client {
	in.t.Helper()
	files := servicetest.Files(in.t, api.Runhost, in.settings, config.Files{
		config.DatabaseURLFile: []byte(database), config.RedisURLFile: []byte(in.redis),
	})
	options := app.Options{BootLostAfter: 2 * time.Second, Epoch: in.epoch}
	return client{Replica: servicetest.Start(in.t, api.Runhost, files, options.Setup), t: in.t, who: caller.Instance()}
}

// published returns a replica that runs the Workflows in testdata.
func (in *instance) published() client {
	c := in.replica()
	c.publish(strings.NewReplacer())
	return c
}

func (c client) publish(edit *strings.Replacer) api.Published {
	c.t.Helper()
	return c.publishFolder("testdata/workflows", "", edit)
}

func (c client) publishFolder(folder, schedules string, edit *strings.Replacer) api.Published {
	c.t.Helper()
	machines, _ := filepath.Glob(folder + "/*.yaml")
	charts, _ := filepath.Glob(folder + "/*/*.json")
	files := map[string][]byte{}
	for _, path := range append(machines, charts...) {
		text, _ := os.ReadFile(path)
		files["workflows"+strings.TrimPrefix(path, folder)] = []byte(edit.Replace(string(text)))
	}
	built, problems := assembly.Build(assembly.Source{
		Files: files, Secrets: []string{"OTHER"}, Providers: []string{"local"}, Servers: []string{"tracker"},
		Schedules: source.Parse("jr2.yaml", []byte(schedules), new(source.Problems)),
	})
	if problems.HasErrors() {
		c.t.Fatal(problems)
	}
	return call(c, api.Converge, api.Publish, api.Publication{Hash: built.Hash(), KitVersion: "test", Assembly: built.Bytes()})
}

func call[Q, A any](c client, party api.Service, op api.Op[Q, A], request Q) A {
	c.t.Helper()
	answer, err := wire.Call(c.t.Context(), servicetest.Client(party, c.InternalAddress()), op, request)
	if err != nil {
		c.t.Errorf("%s: %v", op, err)
	}
	return answer
}

func only(workflow string, gates ...string) caller.Grant {
	return caller.Grant{Items: []caller.Item{{Workflow: workflow, Gates: gates}}}
}

func (c client) as(name string, may caller.May) client {
	c.who = caller.Caller{Record: caller.Record{Via: caller.ViaToken, Name: name}, May: may}
	return c
}

func (c client) withKey(key string) client {
	c.key = key
	return c
}

type reply struct {
	t      *testing.T
	asked  string
	status int
	body   string
}

func (c client) do(method, path, body string) reply {
	c.t.Helper()
	request, _ := http.NewRequestWithContext(c.t.Context(), method, "http://"+c.Address()+path, strings.NewReader(body))
	request.Header.Set(caller.Header, servicetest.Header(c.t, c.who))
	request.Header.Set(api.HeaderIdempotencyKey, c.key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return reply{c.t, method + " " + path, 0, err.Error()}
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body)
	return reply{c.t, method + " " + path, response.StatusCode, string(data)}
}

// is checks a reply's status, and that its body holds each part.
func (r reply) is(status int, parts ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Errorf("%s = %d %s, want %d", r.asked, r.status, r.body, status)
	}
	for _, part := range parts {
		if !strings.Contains(r.body, part) {
			r.t.Errorf("%s = %s, which lacks %s", r.asked, r.body, part)
		}
	}
	return r
}

func (r reply) lacks(parts ...string) {
	r.t.Helper()
	for _, part := range parts {
		if strings.Contains(r.body, part) {
			r.t.Errorf("%s = %s, which shows %s", r.asked, r.body, part)
		}
	}
}

func decode[T any](r reply) (v T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.body), &v); err != nil {
		r.t.Errorf("%s = %s: %v", r.asked, r.body, err)
	}
	return v
}

func (c client) get(path string) reply { return c.do("GET", path, "") }

func (c client) tryStart(workflow, input string) reply {
	return c.do("POST", api.StartRun.URL(workflow), input)
}

func (c client) start(workflow, input string) string {
	c.t.Helper()
	return decode[api.Started](c.tryStart(workflow, input).is(201)).RunID
}

func (c client) answer(run, gate, event string) reply {
	return c.do("POST", api.AnswerGate.URL(run, gate), event)
}

func (c client) cancel(run string) reply {
	return c.do("POST", api.CancelRun.URL(run), `{"type":"CANCEL"}`)
}

func (c client) show(run string) reply { return c.get(api.GetRun.URL(run)) }

func (c client) history(run string) []api.Step {
	c.t.Helper()
	return decode[api.History](c.get(api.GetHistory.URL(run) + "?limit=1000").is(200)).Steps
}

// until waits for a path's answer to hold part.
func (c client) until(path, part string) (last reply) {
	c.t.Helper()
	servicetest.Eventually(c.t, path+" shows "+part, func() bool {
		last = c.get(path)
		return strings.Contains(last.body, part)
	})
	return last
}

func (c client) ended(run string) reply { return c.until(api.GetRun.URL(run), `"endedAt"`) }
