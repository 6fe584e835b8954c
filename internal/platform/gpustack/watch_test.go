package gpustack

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// clientOf answers from memory, so that it works on a fake clock.
func clientOf(t *testing.T, answer roundTripper) *Client {
	return &Client{
		server:    &url.URL{Scheme: "http", Host: "gpustack.invalid"},
		http:      &http.Client{Transport: answer},
		tokenFile: testbed.WriteFile(t, t.TempDir(), "token", "token"),
	}
}

func TestWatchSurvivesUnreadableEventsAndEndsAfterSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lines := []string{"", `{"type":2,"data":{"id":1}}`, strings.Repeat("x", maxEventSize+1), `{"type":3,"data":{"id":1}}`, ""}
		client := clientOf(t, func(r *http.Request) (*http.Response, error) {
			body, stream := io.Pipe()
			context.AfterFunc(r.Context(), func() { stream.Close() })
			go func() {
				for _, line := range lines {
					time.Sleep(10 * time.Second)
					_, _ = io.WriteString(stream, line+"\n\n")
				}
			}()
			return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
		})
		var got []EventType
		began := time.Now()
		testbed.Must(t, client.Watch(t.Context(), InstancesRoute, func() {}, func(e Event) { got = append(got, e.Type) }))
		if want := []EventType{Updated, Unreadable, Unreadable, Deleted}; !slices.Equal(got, want) {
			t.Errorf("got the events %v, want %v", got, want)
		}
		if lasted, want := time.Since(began), 50*time.Second+longestSilence; lasted != want {
			t.Errorf("it ended after %s, want %s", lasted, want)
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
