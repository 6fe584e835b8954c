//go:build e2e

package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func gzipBomb(size int) http.HandlerFunc {
	var bomb bytes.Buffer
	compressor := gzip.NewWriter(&bomb)
	_, _ = compressor.Write(bytes.Repeat([]byte("#"), size))
	compressor.Close()
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		_, _ = w.Write(bomb.Bytes())
	}
}

// soakEngine serves pages whose values prove which engine and which request they came from.
type soakEngine struct {
	t       *testing.T
	id      int
	faulty  *atomic.Bool
	serving chan struct{}

	mu       sync.Mutex
	random   *rand.Rand
	requests int
	// dialect is which of two runtimes the engine last restarted as.
	dialect int
}

var soakDialects = [][3]string{
	{"vllm:num_requests_running", "vllm:generation_tokens_total", "vllm:e2e_request_latency_seconds"},
	{"sglang:num_running_reqs", "sglang:generation_tokens_total", "sglang:e2e_request_latency_seconds"},
}

var soakBomb, soakEndless = sync.OnceValue(func() http.HandlerFunc { return gzipBomb(32 << 20) }), testbed.Endless("# " + strings.Repeat("x", 500) + "\n")

func (e *soakEngine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/metrics" {
		http.NotFound(w, r)
		return
	}
	select {
	case e.serving <- struct{}{}:
		defer func() { <-e.serving }()
	// This test's own goroutine may be slow to notice that the last request was abandoned. A hung one would stay far longer.
	case <-time.After(soakTimeout / 8):
		e.t.Errorf("engine %d got two requests for metrics at once", e.id)
		return
	}
	page, fault := e.next()
	switch fault {
	case 1:
		testbed.Hang(w, r)
	case 2:
		for i := 0; i < len(page) && r.Context().Err() == nil; i++ {
			fmt.Fprint(w, page[i:i+1])
			_ = http.NewResponseController(w).Flush()
			time.Sleep(20 * time.Millisecond)
		}
	case 3:
		fmt.Fprint(w, page[:strings.IndexByte(page, '\n')+1])
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	case 4:
		garbage := make([]byte, 4096)
		_, _ = rand.NewChaCha8([32]byte{byte(len(page)), byte(e.id)}).Read(garbage)
		_, _ = w.Write(garbage)
	case 5:
		soakBomb()(w, r)
	case 6:
		soakEndless(w, r)
	case 7:
		http.Error(w, "<html>", http.StatusBadGateway)
	default:
		fmt.Fprint(w, page)
	}
}

func (e *soakEngine) next() (page string, fault int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.requests++
	churn := 0
	if e.faulty.Load() && e.id >= soakHealthy {
		if fault, churn = e.random.IntN(12), e.requests; fault == 8 {
			e.dialect = 1 - e.dialect
		}
	}
	names := soakDialects[e.dialect]
	return fmt.Sprintf("%[1]s{model_name=\"m%[6]d\"} %[4]d\n%[2]s{part=\"a\"} %[5]d\n%[2]s{part=\"b%[6]d\"} %[5]d\n"+
		"%[3]s_bucket{le=\"1\"} %[4]d\n%[3]s_bucket{le=\"+Inf\"} %[7]d\n%[3]s_sum %[5]d\n%[3]s_count %[7]d\nchurning_%[6]d 1\n",
		names[0], names[1], names[2], e.id, e.requests, churn, e.id+e.requests), fault
}
