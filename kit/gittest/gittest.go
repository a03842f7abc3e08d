// Package gittest is a real git server on loopback, for tests and benchmarks: git http-backend behind a token.
package gittest

import (
	"bytes"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync"
)

// T is the part of testing.TB that a Server uses, so that programs need not be tests.
type T interface {
	Helper()
	Cleanup(func())
	Fatal(...any)
}

// Options describe a Server. The zero value is plain http, open to all.
type Options struct {
	// Token is the password that every request needs, under any user name.
	Token string
	TLS   bool
}

// Server serves its repositories for fetch and push.
type Server struct {
	// URL is like http://127.0.0.1:1234. CA is the PEM to trust, with TLS.
	URL, CA string

	dir     string
	server  *httptest.Server
	backend http.Handler
	fatal   func(...any)

	mu        sync.Mutex
	token     string
	intercept func(http.ResponseWriter, *http.Request) bool
}

// New starts a Server that ends with the test.
func New(t T, options Options) *Server {
	t.Helper()
	s, err := Start(options)
	if err != nil {
		t.Fatal(err)
	}
	s.fatal = t.Fatal
	t.Cleanup(s.Close)
	return s
}

// Start starts a Server for a program, which must Close it. Its helpers panic where they would fail a test.
func Start(options Options) (*Server, error) {
	git, err := exec.LookPath("git")
	if err != nil {
		return nil, err
	}
	s := &Server{token: options.Token, fatal: func(args ...any) { panic(fmt.Sprint(args...)) }}
	if s.dir, err = os.MkdirTemp("", "jr2-git-"); err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	s.backend = &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Dir: s.dir, Logger: quiet, Stderr: io.Discard,
		// http-backend takes a push only from a named user.
		Env: append(environment(), "GIT_PROJECT_ROOT="+s.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=test"),
	}
	s.server = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.server.Config.ErrorLog = quiet
	if options.TLS {
		s.server.StartTLS()
		s.CA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.server.Certificate().Raw}))
	} else {
		s.server.Start()
	}
	s.URL = s.server.URL
	return s, nil
}

// Close ends the server and removes its repositories.
func (s *Server) Close() {
	s.server.CloseClientConnections()
	s.server.Close()
	_ = os.RemoveAll(s.dir)
}

// SetToken changes the token that the server asks for.
func (s *Server) SetToken(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.token = token
}

// Intercept shows each request to see first, which returns true if it has answered. nil ends that.
func (s *Server) Intercept(see func(http.ResponseWriter, *http.Request) (answered bool)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = see
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	token, intercept := s.token, s.intercept
	s.mu.Unlock()
	if intercept != nil && intercept(w, r) {
		return
	}
	if _, password, _ := r.BasicAuth(); token != "" && password != token {
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		http.Error(w, "a token is needed", http.StatusUnauthorized)
		return
	}
	// git sends a large push in chunks, and CGI needs its length.
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	s.backend.ServeHTTP(w, r)
}
