package gpustack

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// clientOf answers from memory, so that it works on a fake clock.
func clientOf(t *testing.T, answer roundTripper) *Client {
	return &Client{
		server: &url.URL{Scheme: "http", Host: "gpustack.invalid"}, http: &http.Client{Transport: answer},
		tokenFile: testbed.WriteFile(t, t.TempDir(), "token", "token"),
	}
}

// timeline runs a loop beside a script, and returns the times of its refreshes.
func timeline(t *testing.T, l *loop, result error, script func()) (times []time.Duration) {
	start := time.Now()
	l.interval, l.retry = time.Hour, backoff.Backoff{Min: time.Second, Max: 30 * time.Second}
	l.refresh = func(context.Context) error {
		times = append(times, time.Since(start))
		return result
	}
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = l.Run(ctx) })
	time.Sleep(10 * time.Second)
	script()
	cancel()
	running.Wait()
	return times
}

func hintFor(l *loop, duration time.Duration) {
	for end := time.Now().Add(duration); time.Now().Before(end); time.Sleep(7 * time.Millisecond) {
		l.changed.raise()
	}
}

func TestBurstIsOneRefresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop("test", clientOf(t, nil), discard)
		times := timeline(t, l, nil, func() {
			hintFor(l, 2*time.Second)
			time.Sleep(time.Minute)
		})
		if len(times) != 2 || times[1] < 12*time.Second || times[1] > 13*time.Second {
			t.Errorf("refreshed at %v", times)
		}
	})
}

func TestEndlessBurstStillRefreshes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLoop("test", clientOf(t, nil), discard)
		times := timeline(t, l, nil, func() { hintFor(l, 10*time.Second) })
		if len(times) != 4 || times[1] != 13*time.Second {
			t.Errorf("refreshed at %v", times)
		}
	})
}

func TestFailureBacksOffUntilAWatchReconnects(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log testbed.Log
		l := newLoop("test", clientOf(t, nil), slog.New(slog.NewTextHandler(&log, nil)))
		times := timeline(t, l, statusError(http.StatusBadGateway), func() {
			hintFor(l, 2*time.Minute)
			time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
			l.reconnected.raise()
			time.Sleep(time.Second)
		})
		if last := times[len(times)-1]; len(times) < 9 || len(times) > 11 || last < 131*time.Second {
			t.Errorf("refreshed at %v", times)
		}
		if lines := strings.Count(log.String(), "\n"); lines != 1 {
			t.Errorf("want one line for the outage, got:\n%s", &log)
		}
	})
}

func TestWatchSurvivesSilenceAndUnreadableEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		streams := make(chan *io.PipeWriter, 2)
		l := newLoop("test", clientOf(t, func(r *http.Request) (*http.Response, error) {
			body, stream := io.Pipe()
			context.AfterFunc(r.Context(), func() { stream.Close() })
			streams <- stream
			return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
		}), discard)
		l.watches = []watch{{"/rows", backoff.Backoff{Min: time.Second, Max: time.Second}, func() func(event) bool {
			return func(e event) bool { return e.Data.ID == 1 }
		}}}
		times := timeline(t, l, nil, func() {
			stream := <-streams
			for _, line := range []string{"", `{"data":{"id":2}}`, `{"data":{"id":1}}`, strings.Repeat("x", 3*maxEventSize), ""} {
				_, _ = io.WriteString(stream, line+"\n\n")
				time.Sleep(10 * time.Second)
			}
			<-streams
			time.Sleep(time.Second)
		})
		for i := range times {
			times[i] = times[i].Truncate(10*time.Second) / time.Second
		}
		// At the start, on connecting, for two of the lines, and on reconnecting a minute after the last heartbeat.
		if want := []time.Duration{0, 0, 30, 40, 110}; !slices.Equal(times, want) {
			t.Errorf("refreshed at %d s, want %d", times, want)
		}
	})
}

func TestHungServerIsGivenUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := clientOf(t, func(r *http.Request) (*http.Response, error) {
			<-r.Context().Done()
			return nil, context.Cause(r.Context())
		}).Me(t.Context())
		wantError(t, err, "no reply within the limit of 30s")
	})
}
