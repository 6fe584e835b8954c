package testbed

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// Engine is a stand-in server whose routes a test sets and changes. Any other route is a 404.
type Engine struct {
	*httptest.Server
	mu       sync.Mutex
	routes   map[string]http.HandlerFunc
	requests []string
}

// StartEngine serves a page at /metrics and, unless it is empty, a version at the route of every runtime that has one.
func StartEngine(t testing.TB, page, version string) *Engine {
	e := &Engine{routes: map[string]http.HandlerFunc{}}
	e.Server = httptest.NewServer(e)
	t.Cleanup(func() {
		e.CloseClientConnections()
		e.Close()
	})
	e.Serve("/metrics", page)
	if version != "" {
		e.SetVersion(version)
	}
	return e
}

// SetVersion changes what the version routes say.
func (e *Engine) SetVersion(version string) {
	for _, path := range []string{"/version", "/server_info", "/info", "/v2", "/v1/version"} {
		e.Serve(path, fmt.Sprintf(`{"version": %[1]q, "release": %[1]q}`, version))
	}
}

// Handle sets a route, or with nil removes it.
func (e *Engine) Handle(path string, handler http.HandlerFunc) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.routes[path] = handler
}

// Serve makes a route answer 200 with a body.
func (e *Engine) Serve(path, body string) { e.Handle(path, Reply(http.StatusOK, body)) }

// Reply always gives the same answer.
func Reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// Hang answers nothing until the client gives up.
func Hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// Endless repeats a text until the client gives up.
func Endless(text string) http.HandlerFunc {
	chunk := []byte(strings.Repeat(text, 1+(64<<10)/len(text)))
	return func(w http.ResponseWriter, _ *http.Request) {
		for {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	}
}

// Requests returns the paths and queries asked for since it was last called, joined by spaces.
func (e *Engine) Requests() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	asked := strings.Join(e.requests, " ")
	e.requests = nil
	return asked
}

func (e *Engine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e.mu.Lock()
	e.requests = append(e.requests, r.URL.RequestURI())
	handler := e.routes[r.URL.Path]
	e.mu.Unlock()
	if handler == nil {
		handler = http.NotFound
	}
	handler(w, r)
}
