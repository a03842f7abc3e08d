package service

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gorilla/mux"

	"jr2.local/kit/api"
	"jr2.local/kit/caller"
	"jr2.local/kit/wire"
)

type handler = func(http.ResponseWriter, *http.Request) error

// Request is a request that the route's rule has admitted so far as the path can tell.
type Request struct {
	*http.Request
	Route *api.Route
	// Caller is zero on an open route.
	Caller caller.Caller

	// ReadBody returns the whole body, however often it is called.
	ReadBody func() ([]byte, error)

	places []func()
}

// Var returns a variable of the route's path.
func (r *Request) Var(name string) string {
	value, _ := url.PathUnescape(mux.Vars(r.Request)[name]) // net/http has refused bad escapes.
	return value
}

// Admit checks the route's rule against the Workflow that the request turned out to address.
func (r *Request) Admit(workflow string) error { return r.Route.Admit(r.Caller, workflow) }

// Handle mounts a route that Envoy serves. An error that handle returns becomes the answer.
func (s *Service) Handle(route *api.Route, handle func(http.ResponseWriter, *Request) error) {
	s.handlers[route] = func(w http.ResponseWriter, r *http.Request) (err error) {
		request := &Request{Request: r, Route: route}
		request.ReadBody = sync.OnceValues(func() ([]byte, error) { return io.ReadAll(r.Body) })
		if route.Access != api.Open {
			if request.Caller, err = s.basics.Get().callers.Verify(r.Header.Get(caller.Header), time.Now()); err != nil {
				return api.Unauthorized()
			}
		}
		// No name holds these, and Postgres would fail on them.
		if !utf8.ValidString(r.URL.Path) || strings.ContainsFunc(r.URL.Path, unicode.IsControl) {
			return api.Errorf(http.StatusBadRequest, "the path holds a control character, or is not UTF-8")
		}
		r.URL.RawQuery = declared(route, r.URL.RawQuery)
		if route.Access != api.Open && !route.Stream {
			defer request.StepAside()
			if err := request.enter(r.Context(), s.lines); err != nil {
				return err
			}
		}
		if err = request.Admit(request.Var("workflow")); err == nil {
			err = handle(w, request)
		}
		if refusal := asRefusal(err); refusal != nil && s.refused != nil {
			s.refused(request, refusal)
		}
		return err
	}
}

// declared keeps the parameters that the route lists, so that none can work and be left out of the
// OpenAPI document.
func declared(route *api.Route, rawQuery string) string {
	query, _ := url.ParseQuery(rawQuery) // As with URL.Query, a malformed pair is skipped.
	maps.DeleteFunc(query, func(name string, _ []string) bool {
		return !slices.ContainsFunc(route.Query, func(param api.Param) bool { return param.Name == name })
	})
	return query.Encode()
}

// OnRefusal has note called before each refusal of a Caller is sent, be it the route's or the handler's.
func (s *Service) OnRefusal(note func(*Request, *api.Error)) { s.refused = note }

// HandleJSON mounts a route whose answer is 200 with the value that handle returns.
func HandleJSON[A any](s *Service, route *api.Route, handle func(*Request) (A, error)) {
	s.Handle(route, func(w http.ResponseWriter, r *Request) error {
		answer, err := handle(r)
		if err != nil {
			return err
		}
		return WriteJSON(w, http.StatusOK, answer)
	})
}

// HandleOp mounts an internal route.
func HandleOp[Q, A any](s *Service, op api.Op[Q, A], handle func(context.Context, Q) (A, error)) {
	s.handlers[op.Route] = wire.Handler(s.wireServer, op, handle)
}

// HandleStream mounts an internal route whose body is raw bytes.
func HandleStream[Q, A any](s *Service, op api.Op[Q, A], handle func(context.Context, Q, io.Reader) (A, error)) {
	s.handlers[op.Route] = wire.StreamHandler(s.wireServer, op, handle)
}

// HandlePlain mounts an internal route whose requests are not signed. handle applies the route's rule.
func (s *Service) HandlePlain(route *api.Route, handle func(http.ResponseWriter, *http.Request) error) {
	s.handlers[route] = handle
}

// routers builds both ports' routers in the table's order. public is nil for a service that Envoy
// does not reach.
func (s *Service) routers() (public, internal http.Handler, err error) {
	outer, inner := s.newRouter(), s.newRouter()
	s.mountOperations(inner)
	for _, route := range api.Routes() {
		handle, mounted := s.handlers[route]
		switch {
		case route == api.GetHealth || route == api.GetReadiness:
			continue // Every router has them.
		case mounted != (route.Owner == s.name):
			return nil, nil, fmt.Errorf("%s must be mounted by %s, and by no other service", route, route.Owner)
		case !mounted:
			continue
		}
		router := inner
		if route.Access != api.Internal {
			router, public = outer, outer
		}
		router.Path(route.Path).Methods(route.Method).Handler(observe(route, handle))
	}
	return public, inner, nil
}

func (s *Service) newRouter() *mux.Router {
	// An escaped slash stays inside its segment, and a path is never rewritten into another route's.
	router := mux.NewRouter().UseEncodedPath().SkipClean(true)
	router.NotFoundHandler = refuse(api.Errorf(http.StatusNotFound, "no such route"))
	router.MethodNotAllowedHandler = refuse(api.Errorf(http.StatusMethodNotAllowed, "this route does not take that method"))
	s.mountHealth(router)
	return router
}

func refuse(refusal *api.Error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { writeError(w, refusal) }
}
