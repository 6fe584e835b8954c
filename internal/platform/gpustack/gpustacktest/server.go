// Package gpustacktest is a fake GPUStack server for tests. It keeps the quirks of the real one, and can be made to fail.
package gpustacktest

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// Release is the version of GPUStack to imitate.
type Release string

// The supported releases.
const (
	V20 Release = "2.0"
	V21 Release = "2.1"
	V22 Release = "2.2"
)

// The server's routes.
const (
	Workers              = "/v2/workers"
	Instances            = "/v2/model-instances"
	Models               = "/v2/models"
	Benchmarks           = "/v2/benchmarks"
	Backends             = "/v2/inference-backends"
	MetricsConfig        = "/v2/metrics/config"
	DefaultMetricsConfig = "/v2/metrics/default-config"
)

// Canary is part of every secret the server knows and of its error bodies. It must appear in no output.
const Canary = "CANARY"

// RegistrationToken is the cluster's token, which identifies no worker.
const RegistrationToken = "registration_" + Canary

// Server is a fake server on loopback.
type Server struct {
	URL string
	// TokenFile holds the token of worker 1.
	TokenFile string

	release Release
	http    *httptest.Server

	mu       sync.Mutex
	tables   map[string]*table
	configs  map[string]string
	faults   map[string]Fault
	requests []Request
	down     bool
	muted    bool
}

// Request is one that the server received.
type Request struct {
	Method, Path string
	Query        url.Values
	Body         string
}

// Start serves until the test ends. The server begins with worker 1 ("worker-1", at 127.0.0.1) and the built-in backends.
func Start(t testing.TB, release Release) *Server {
	t.Helper()
	s := &Server{release: release, tables: map[string]*table{}, configs: map[string]string{}, faults: map[string]Fault{}}
	for _, route := range []string{Workers, Instances, Models, Benchmarks, Backends} {
		s.tables[route] = &table{rows: map[int]row{}, watchers: map[*watcher]bool{}}
	}
	s.PutWorker(Worker{ID: 1, Name: "worker-1", IP: "127.0.0.1"})
	for i, name := range []string{"vLLM", "SGLang", "MindIE", "VoxBox"} {
		s.PutBackend(Backend{ID: i + 1, Name: name, BuiltIn: true})
	}
	s.configs[MetricsConfig], s.configs[DefaultMetricsConfig] = DefaultConfig, DefaultConfig
	s.TokenFile = testbed.WriteFile(t, t.TempDir(), "worker_token", Token(1)+"\n")
	s.http = httptest.NewServer(s.intercept(s.routes()))
	s.URL = s.http.URL
	t.Cleanup(func() {
		s.Stop()
		s.http.Close()
	})
	return s
}

// Settings are the defaults of the gpustack section, aimed at this server as worker 1.
func (s *Server) Settings() *config.GPUStack {
	return &config.GPUStack{
		URL: config.URL{URL: &url.URL{Scheme: "http", Host: s.http.Listener.Addr().String()}}, TokenFile: s.TokenFile,
		Mappings: config.MappingsOverlay, WriteVersion: true, ResyncInterval: 30 * time.Second,
	}
}

// Stop breaks every connection, and each new one until Restart. The port stays ours, and the rows can still be changed.
func (s *Server) Stop() {
	s.mu.Lock()
	s.down = true
	s.mu.Unlock()
	s.http.CloseClientConnections()
}

// Restart stops the server if it is up, and serves again.
func (s *Server) Restart() {
	s.Stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = false
}

// Requests returns those received so far with this method and a path that starts with route.
func (s *Server) Requests(method, route string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool {
		return r.Method != method || !strings.HasPrefix(r.Path, route)
	})
}

func (s *Server) intercept(routes http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		s.mu.Lock()
		s.requests = append(s.requests, Request{r.Method, r.URL.Path, r.URL.Query(), string(body)})
		down, fault := s.down, s.faultFor(r.URL.Path)
		s.mu.Unlock()
		switch {
		case down || err != nil:
			panic(http.ErrAbortHandler)
		case fault != nil:
			fault(w, r, routes)
		default:
			routes.ServeHTTP(w, r)
		}
	})
}
