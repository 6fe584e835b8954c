package testbed

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// ServeOn serves a handler on a free port of a loopback IP, and returns its host:port.
func ServeOn(t testing.TB, ip string, handler http.Handler) string {
	t.Helper()
	return serveAt(t, "tcp", net.JoinHostPort(ip, "0"), handler)
}

// ServeOnSocket serves a handler on a new Unix socket, and returns its path.
func ServeOnSocket(t testing.TB, handler http.Handler) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "socket") // A test's own folder may have too long a name.
	Must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return serveAt(t, "unix", filepath.Join(dir, "Chat.sock"), handler)
}

func serveAt(t testing.TB, network, address string, handler http.Handler) string {
	t.Helper()
	listener, err := net.Listen(network, address)
	Must(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.Start()
	t.Cleanup(server.Close)
	return listener.Addr().String()
}

// MarkedEngine is the least that passes for vLLM. Its count of running requests tells it from the others.
func MarkedEngine(path string, running int) http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, "# TYPE vllm:num_requests_running gauge\nvllm:num_requests_running{model_name=\"m\"} %d\n", running)
	})
	routes.HandleFunc("/version", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"version": "0.11.0"}`) })
	return routes
}

// AwaitTargets returns the first page that has series of exactly these targets, given in sorted order.
func (e *Exporter) AwaitTargets(t testing.TB, names ...string) (page Page) {
	t.Helper()
	Eventually(t, time.Minute, func() error {
		page = e.Scrape(t)
		var got []string
		for _, sample := range page {
			if name, found := sample.Metric["model_instance_name"]; found {
				got = append(got, string(name))
			}
		}
		slices.Sort(got)
		if got = slices.Compact(got); !slices.Equal(got, names) {
			return fmt.Errorf("the targets are %q, want %q", got, names)
		}
		return nil
	})
	return page
}

// AwaitText waits until a route's body holds a text.
func (e *Exporter) AwaitText(t testing.TB, route, text string) {
	t.Helper()
	Eventually(t, time.Minute, func() error {
		if body := e.Get(t, route); !strings.Contains(body, text) {
			return fmt.Errorf("%s lacks %q: %.2000s", route, text, body)
		}
		return nil
	})
}

// MustHide fails the test if a secret shows on any page or in the log.
func (e *Exporter) MustHide(t testing.TB, secret string) {
	t.Helper()
	for _, route := range []string{"/metrics", "/metrics/raw", "/sd", "/", "/api/v1/status"} {
		if body := e.Get(t, route); strings.Contains(body, secret) {
			t.Errorf("%s shows the secret:\n%s", route, body)
		}
	}
	if strings.Contains(e.Log.String(), secret) {
		t.Error("the log shows the secret")
	}
}

// KeyedEngine is a MarkedEngine that answers 401 unless some header holds its key.
type KeyedEngine struct {
	Key    string
	gotKey atomic.Bool
}

func (e *KeyedEngine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !strings.Contains(fmt.Sprint(r.Header), e.Key) {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	e.gotKey.Store(true)
	MarkedEngine("/metrics", 1).ServeHTTP(w, r)
}

// NeverGotTheKey returns an error if any request had it.
func (e *KeyedEngine) NeverGotTheKey() error {
	if e.gotKey.Load() {
		return errors.New("the engine was sent the key")
	}
	return nil
}
