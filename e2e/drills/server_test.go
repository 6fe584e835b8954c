//go:build e2e

package drills

import (
	"bytes"
	"cmp"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"text/template"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// runtimes are those with a file directly in pages/. pages/special/ has those that only some drills use.
func runtimes(t *testing.T) []string {
	paths, err := filepath.Glob("pages/*.tmpl")
	testbed.Must(t, err)
	var names []string
	for _, path := range paths {
		names = append(names, strings.TrimSuffix(filepath.Base(path), ".tmpl"))
	}
	return names
}

// minuteZero is a Unix time.
const minuteZero = 1_800_000_000

// process is what a page's template is given. It has the first shard's fields, for runtimes with no other.
type process struct {
	*shard
	Shards      []*shard
	Model, Role string
	// Started is a Unix time.
	Started int
	Header  http.Header
}

var pageFunctions = template.FuncMap{
	"histogram": histogram,
	// totals writes a histogram with no finite bound.
	"totals": func(name string, count, sum float64) string {
		return fmt.Sprintf("# TYPE %[1]s histogram\n%[1]s_bucket{le=\"+Inf\"} %[2]v\n%[1]s_count %[2]v\n%[1]s_sum %.4[3]f", name, count, sum)
	},
	"add": func(terms ...float64) (sum float64) {
		for _, term := range terms {
			sum += term
		}
		return sum
	},
	"setHeader": func(header http.Header, name string, value int) string {
		header.Set(name, strconv.Itoa(value))
		return ""
	},
}

func histogram(name, labels string, seen observations, bounds ...float64) string {
	text := fmt.Sprintf("# TYPE %s histogram\n", name)
	var count, sum float64
	for value, times := range seen {
		count += times
		sum += value * times
	}
	bucket := func(bound string, within float64) {
		text += fmt.Sprintf("%s_bucket{%s} %v\n", name, strings.TrimPrefix(labels+`,le="`+bound+`"`, ","), within)
	}
	for _, bound := range bounds {
		var within float64
		for value, times := range seen {
			if value <= bound {
				within += times
			}
		}
		bucket(fmt.Sprint(bound), within)
	}
	bucket("+Inf", count)
	// The map's order would change the sum's last digits, and a counter that falls is a restart.
	return text + fmt.Sprintf("%[1]s_sum{%[2]s} %.4[3]f\n%[1]s_count{%[2]s} %[4]v", name, labels, sum, count)
}

// liveServer plays a server on loopback. Its template has a definition for each route.
type liveServer struct {
	server
	address string
	pages   *template.Template
	// listening is nil while it is down.
	listening *http.Server

	mu      sync.Mutex
	process *process
	// blocked holds back the replies while it is busy.
	blocked bool
	changed *sync.Cond
}

func startServer(t *testing.T, s server) *liveServer {
	pages, err := template.New("").Option("missingkey=zero").Funcs(pageFunctions).ParseFiles(filepath.Join("pages", s.Runtime+".tmpl"))
	testbed.Must(t, err)
	live := &liveServer{server: s, address: reserveAddress(t), pages: pages}
	live.changed = sync.NewCond(&live.mu)
	t.Cleanup(live.stop)
	return live
}

// reserveAddress binds a port and does not listen on it. Connections are then refused while the server is down,
// and no other program is given the port.
func reserveAddress(t *testing.T) string {
	syscall.ForkLock.RLock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	syscall.CloseOnExec(socket)
	syscall.ForkLock.RUnlock()
	testbed.Must(t, err)
	t.Cleanup(func() { _ = syscall.Close(socket) })
	testbed.Must(t, syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	testbed.Must(t, syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}))
	bound, err := syscall.Getsockname(socket)
	testbed.Must(t, err)
	return fmt.Sprint("127.0.0.1:", bound.(*syscall.SockaddrInet4).Port)
}

func (s *liveServer) stop() {
	s.block(false)
	if s.listening != nil {
		_ = s.listening.Close()
		s.listening = nil
	}
}

func (s *liveServer) block(blocked bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.blocked = blocked
	s.changed.Broadcast()
}

// live passes one minute.
func (s *liveServer) live(t *testing.T, minute int) {
	now := s.conditionAt(minute)
	if now.State == down || now.State == gone {
		s.stop()
		return
	}
	defer s.block(now.State == busy)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listening == nil || now.Restart {
		s.process = &process{Model: cmp.Or(now.Model, s.Model), Role: s.Role, Started: minuteZero + 60*minute}
		for range s.Shards {
			s.process.Shards = append(s.process.Shards, newShard())
		}
		s.process.shard = s.process.Shards[0]
	}
	for i, shard := range s.process.Shards {
		if now.Shard == nil || *now.Shard == i {
			shard.live(now)
		} else {
			shard.live(healthy)
		}
	}
	if s.listening == nil {
		s.listen(t)
	}
}

func (s *liveServer) listen(t *testing.T) {
	listener, err := net.Listen("tcp", s.address)
	testbed.Must(t, err)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := s.serve(w, r); err != nil {
			t.Errorf("the page of %s: %v", s.Runtime, err)
		}
	})}
	go func() { _ = server.Serve(listener) }()
	s.listening = server
}

func (s *liveServer) serve(w http.ResponseWriter, r *http.Request) error {
	route := s.pages.Lookup(r.URL.Path)
	if route == nil {
		http.NotFound(w, r)
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.blocked {
		s.changed.Wait()
	}
	if status := s.process.Now.Status; status != 0 && strings.HasSuffix(r.URL.Path, "/metrics") {
		w.WriteHeader(status)
		return nil
	}
	s.process.Header = w.Header()
	var page bytes.Buffer
	if err := route.Execute(&page, s.process); err != nil {
		return err
	}
	_, _ = w.Write(append(bytes.TrimSpace(page.Bytes()), '\n'))
	return nil
}
