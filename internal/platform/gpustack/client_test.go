package gpustack

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"reflect"
	"strings"
	"testing"

	promconfig "github.com/prometheus/common/config"

	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func writeToken(t *testing.T, server *gpustacktest.Server, token string) {
	t.Helper()
	testbed.Must(t, os.WriteFile(server.TokenFile, []byte(token+"\n"), 0o600))
}

func TestMeFollowsTheTokenFile(t *testing.T) {
	server := gpustacktest.Start(t, gpustacktest.V22)
	client := newClient(t, server.Settings())

	// With one worker, the unfiltered list looks just like an answer.
	writeToken(t, server, gpustacktest.RegistrationToken)
	_, err := client.Me(t.Context())
	wantError(t, err, "give the worker's own worker_token")

	server.PutWorker(gpustacktest.Worker{ID: 2, Name: "worker-2"})
	for id := 1; id <= 2; id++ {
		writeToken(t, server, gpustacktest.Token(id))
		if me, err := client.Me(t.Context()); err != nil || me.ID != id {
			t.Errorf("got %+v, %v; want worker %d", me, err, id)
		}
	}

	server.Delete(gpustacktest.Workers, 2)
	_, err = client.Me(t.Context())
	wantError(t, err, "this worker was deleted on the server, so it must register again")
	_, err = newClient(t, server.Settings()).Me(t.Context())
	wantError(t, err, "If the worker was deleted on the server, it must register again")

	writeToken(t, server, gpustacktest.Token(3))
	_, err = client.Me(t.Context())
	wantError(t, err, "401 Unauthorized; check the token file")

	testbed.Must(t, os.Remove(server.TokenFile))
	if _, err := client.Me(t.Context()); !errors.Is(err, ErrNoToken) {
		t.Errorf("got %v, want a missing file", err)
	}
}

func TestListsAreWhole(t *testing.T) {
	for _, release := range releases {
		server := gpustacktest.Start(t, release)
		for id := 1; id <= 250; id++ {
			server.PutInstance(gpustacktest.Instance{ID: id, Name: fmt.Sprint("m-", id), WorkerID: 2,
				Subordinates: []gpustacktest.Subordinate{{WorkerID: 3}, {WorkerID: 1, WorkerIP: "10.0.0.1"}}})
		}
		server.PutBenchmark(gpustacktest.Benchmark{ID: 1, Name: "bench"})
		client := newClient(t, server.Settings())

		instances, err := client.Instances(t.Context())
		testbed.Must(t, err)
		cuda := GPUAssignment{GPUType: "cuda"}
		want := []SubordinateWorker{{WorkerID: 3, GPUAssignment: cuda}, {WorkerID: 1, WorkerIP: "10.0.0.1", GPUAssignment: cuda}}
		if len(instances) != 250 || !reflect.DeepEqual(instances[0].DistributedServers.SubordinateWorkers, want) {
			t.Errorf("%s: got %d instances, the first %+v", release, len(instances), instances[0])
		}
		benchmarks, err := client.Benchmarks(t.Context())
		if missing := release == gpustacktest.V20; errors.Is(err, ErrNotFound) != missing || (len(benchmarks) == 0) != missing {
			t.Errorf("%s: got benchmarks %v, %v", release, benchmarks, err)
		}
	}
}

func TestDoubtfulListIsAnError(t *testing.T) {
	redirect := func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.Redirect(w, r, gpustacktest.Workers, http.StatusFound)
	}
	for name, test := range map[string]struct {
		fault gpustacktest.Fault
		want  string
	}{
		"short":         {gpustacktest.Truncate(1), "has 1 items but says its total is 2"},
		"cut":           {gpustacktest.Cut, "not what GPUStack sends"},
		"html":          {gpustacktest.Body("<html>" + gpustacktest.Canary), "not what GPUStack sends"},
		"no body":       {gpustacktest.Body(""), "not what GPUStack sends"},
		"array":         {gpustacktest.Body("[]"), "not what GPUStack sends"},
		"null":          {gpustacktest.Body("null"), "not a list"},
		"no items":      {gpustacktest.Body(`{"items":null,"pagination":{"total":0}}`), "not a list"},
		"no total":      {gpustacktest.Body(`{"items":[]}`), "not a list"},
		"null item":     {gpustacktest.Body(`{"items":[null],"pagination":{"total":1}}`), "item 1 of the list"},
		"repeated":      {gpustacktest.Body(`{"items":[{"id":1,"name":"a"},{"id":1,"name":"a"}],"pagination":{"total":2}}`), "item 2 of the list"},
		"500":           {gpustacktest.Status(http.StatusInternalServerError), "GET /v2/model-instances: answered 500"},
		"redirect":      {redirect, "redirects are not followed"},
		"too long":      {gpustacktest.Body(`{"items":[` + strings.Repeat("{},", maxRows) + `{}]}`), "more rows than the limit"},
		"two documents": {gpustacktest.Body(`{"items":[],"pagination":{"total":0}} {}`), "not a list"},
		"oversized":     {gpustacktest.Body(strings.Repeat(" ", maxReplySize+1)), "reply size limit of 64 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			server := gpustacktest.Start(t, gpustacktest.V22)
			server.PutInstance(gpustacktest.Instance{ID: 1, Name: "a"})
			server.PutInstance(gpustacktest.Instance{ID: 2, Name: "b"})
			server.Break(gpustacktest.Instances, test.fault)
			instances, err := newClient(t, server.Settings()).Instances(t.Context())
			wantError(t, err, test.want)
			if instances != nil || errors.Is(err, ErrNotFound) {
				t.Errorf("got %v, %v", instances, err)
			}
		})
	}
}

func TestServerURLAsTyped(t *testing.T) {
	server := gpustacktest.Start(t, gpustacktest.V22)
	for _, path := range []string{"", "/", "/v2", "/v2/"} {
		settings := server.Settings()
		settings.URL.Path = path
		if _, err := newClient(t, settings).Me(t.Context()); err != nil {
			t.Errorf("%q: %v", path, err)
		}
	}
}

func TestOtherCredentialsAreRefused(t *testing.T) {
	server := gpustacktest.Start(t, gpustacktest.V22)
	inURL, inClient := server.Settings(), server.Settings()
	inURL.URL.User = url.UserPassword("admin", gpustacktest.Canary)
	inClient.HTTPClient = &promconfig.HTTPClientConfig{BasicAuth: &promconfig.BasicAuth{Password: gpustacktest.Canary}}
	_, err := NewClient(inURL)
	wantError(t, err, "remove the other credentials")
	_, err = NewClient(inClient)
	wantError(t, err, "remove the other credentials")
}
