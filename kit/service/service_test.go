package service_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/config"
	"jr2.local/kit/service"
	"jr2.local/kit/servicetest"
)

// start runs a stand-in for console-api, whose every route is handle.
func start(t *testing.T, handle func(http.ResponseWriter, *service.Request) error, more service.Setup) servicetest.Replica {
	files := servicetest.Files(t, api.ConsoleAPI, config.Common{Instance: "first"}, nil)
	return servicetest.Start(t, api.ConsoleAPI, files, func(ctx context.Context, s *service.Service) error {
		for _, route := range api.Routes() {
			if route.Owner == api.ConsoleAPI {
				s.Handle(route, handle)
			}
		}
		if more == nil {
			return nil
		}
		return more(ctx, s)
	})
}

func get(t *testing.T, address, path, header string) (int, string) {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+address+path, nil)
	request.Header.Set(caller.Header, header)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

func TestARequestMeetsItsRoutesRule(t *testing.T) {
	replica := start(t, func(w http.ResponseWriter, r *service.Request) error {
		switch r.Var("workflow") {
		case "fails":
			return errors.New("a private detail")
		case "panics":
			panic("a private detail")
		}
		return service.WriteJSON(w, http.StatusOK, r.Var("workflow"))
	}, nil)
	operator := servicetest.Header(t, caller.Instance())
	ci := servicetest.Header(t, caller.Caller{May: caller.May{caller.Start: {Items: []caller.Item{{Workflow: "release"}}}}})

	for _, c := range []struct {
		path, header string
		status       int
		says         string
	}{
		{"/workflows/release/events", ci, 200, `"release"`},
		{"/workflows/plan%2Fweekly/events", operator, 200, `"plan/weekly"`},
		{"/workflows/payroll/events", ci, 403, `"workflow":"payroll"`},
		{"/runs/any/events", ci, 403, `"scope":"read"`},
		{"/workflows/release/events", "", 401, "unauthorized"},
		{"/workflows/release/events", `{"via":"token","name":"instance"}`, 401, "unauthorized"},
		{"/workflows/a%00b/events", operator, 400, "control character"},
		{"/workflows/fails/events", operator, 500, "internal error"},
		{"/workflows/panics/events", operator, 500, "internal error"},
		{"/metrics", operator, 404, "no such route"},
		{"/healthz", "", 200, `"ok":true`},
	} {
		status, body := get(t, replica.Address(), c.path, c.header)
		if status != c.status || !strings.Contains(body, c.says) || strings.Contains(body, "private") {
			t.Errorf("GET %s = %d %s, want %d with %s", c.path, status, body, c.status, c.says)
		}
	}
	if _, body := get(t, replica.InternalAddress(), "/metrics", ""); !strings.Contains(body, `code="403",route="GET /runs/{run}/events"`) {
		t.Errorf("the metrics lack the refused request:\n%s", body)
	}
}

func TestAServiceThatLacksOneOfItsRoutesDoesNotStart(t *testing.T) {
	dir := t.TempDir()
	if err := servicetest.Files(t, api.Effector, config.Common{}, nil).Write(dir); err != nil {
		t.Fatal(err)
	}
	_, err := service.Start(api.Effector, service.Options{Config: dir}, func(context.Context, *service.Service) error { return nil })
	if err == nil || !strings.Contains(err.Error(), "must be mounted by effector") {
		t.Errorf("Start() = %v", err)
	}
}

func TestBadFilesLeaveTheLastGoodOnesInUse(t *testing.T) {
	replica := start(t, nil, func(_ context.Context, s *service.Service) error {
		_, err := service.Configure(s, func(files config.Files) (*struct{}, error) {
			if strings.Contains(string(files[config.SettingsFile]), "broken") {
				return nil, errors.New("this is broken")
			}
			return nil, nil
		})
		return err
	})
	good := replica.ConfigState().Digest
	if err := servicetest.Files(t, api.ConsoleAPI, config.Common{Instance: "broken"}, nil).Write(replica.Dir); err != nil {
		t.Fatal(err)
	}
	servicetest.Eventually(t, "the files are refused", func() bool { return replica.ConfigState().Problem == "this is broken" })
	if replica.ConfigState().Digest != good || replica.Common().Instance != "first" {
		t.Errorf("the service runs on %+v", replica.Common())
	}
	replica.Reconfigure(t, servicetest.Files(t, api.ConsoleAPI, config.Common{Instance: "second"}, nil))
	if replica.Common().Instance != "second" {
		t.Errorf("the service runs on %+v", replica.Common())
	}
}

func TestADrainTurnsUnreadyAndFinishesWhatIsUnderWay(t *testing.T) {
	entered, release := make(chan struct{}), make(chan struct{})
	replica := start(t, func(w http.ResponseWriter, _ *service.Request) error {
		close(entered)
		<-release
		return service.WriteJSON(w, http.StatusOK, "finished")
	}, func(_ context.Context, s *service.Service) error {
		s.OnDrain(func(context.Context) { <-release })
		return nil
	})
	answered, stopped := make(chan string), make(chan struct{})
	go func() {
		_, body := get(t, replica.Address(), "/runs/any/events", servicetest.Header(t, caller.Instance()))
		answered <- body
	}()
	<-entered
	go func() {
		replica.Stop()
		close(stopped)
	}()
	servicetest.Eventually(t, "the replica is unready", func() bool {
		status, _ := get(t, replica.Address(), "/readyz", "")
		return status == http.StatusServiceUnavailable
	})
	close(release)
	if body := <-answered; !strings.Contains(body, "finished") {
		t.Errorf("the request under way got %s", body)
	}
	<-stopped
}
