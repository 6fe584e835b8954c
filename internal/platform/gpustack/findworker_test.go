package gpustack

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack/gpustacktest"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

const oddPath = "/models/a b&c=d#é"

// findAmong lists workers 1, 2, ... with these APIs.
func findAmong(t *testing.T, selector Selector, apis ...http.HandlerFunc) (Worker, error) {
	server := gpustacktest.Start(t, gpustacktest.V21)
	for i, api := range apis {
		server.StartWorker(t, gpustacktest.Worker{ID: i + 1, Name: fmt.Sprint("worker-", i+1)}, api)
	}
	server.StartWorker(t, gpustacktest.Worker{ID: 50, Name: "foreign", ClusterID: 2}, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a worker of another cluster was sent the token")
	}))
	selector.RegistrationTokenFile = testbed.WriteFile(t, t.TempDir(), "token", gpustacktest.RegistrationToken+"\r\n")
	return newClient(t, server.Settings()).FindWorker(t.Context(), selector)
}

func answering(fault gpustacktest.Fault) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { fault(w, r, nil) }
}

func TestFindWorker(t *testing.T) {
	has, lacks := gpustacktest.Files(oddPath), gpustacktest.Files()
	refuses := answering(gpustacktest.Status(http.StatusUnauthorized))
	type apis = []http.HandlerFunc
	for name, test := range map[string]struct {
		selector Selector
		apis     apis
		wantID   int
		wantErr  string
	}{
		"id alone asks no worker": {Selector{WorkerID: 2}, apis{has, refuses}, 2, ""},
		"unknown id":              {Selector{WorkerID: 9, Path: oddPath}, apis{has}, 0, "no worker with id 9"},
		"id with the path":        {Selector{WorkerID: 2, Path: oddPath}, apis{has, has}, 2, ""},
		"id without the path":     {Selector{WorkerID: 2, Path: oddPath}, apis{has, lacks}, 0, ErrPathAbsent.Error()},
		"id that refuses":         {Selector{WorkerID: 2, Path: oddPath}, apis{has, refuses}, 0, `could not ask worker "worker-2" (id 2)`},
		"id in another cluster":   {Selector{WorkerID: 50, Path: oddPath}, apis{has}, 0, "in another cluster"},
		"found despite a refusal": {Selector{Path: oddPath}, apis{refuses, lacks, has}, 3, ""},
		"nowhere":                 {Selector{Path: oddPath}, apis{lacks, lacks}, 0, ErrPathAbsent.Error()},
		"perhaps on one":          {Selector{Path: oddPath}, apis{lacks, refuses}, 0, "401"},
		"too old":                 {Selector{Path: oddPath}, apis{http.NotFound}, 0, "needs GPUStack 2.1"},
		"not a worker":            {Selector{Path: oddPath}, apis{answering(gpustacktest.Body("{}"))}, 0, "not what GPUStack sends"},
	} {
		t.Run(name, func(t *testing.T) {
			worker, err := findAmong(t, test.selector, test.apis...)
			if test.wantErr != "" {
				wantError(t, err, test.wantErr)
			}
			if worker.ID != test.wantID || errors.Is(err, ErrPathAbsent) != (test.wantErr == ErrPathAbsent.Error()) {
				t.Errorf("got %+v, %v", worker, err)
			}
		})
	}
}

func TestFindWorkerDoesNotGuessTheCluster(t *testing.T) {
	server := gpustacktest.Start(t, gpustacktest.V22)
	for _, id := range []int{2, 3} {
		server.StartWorker(t, gpustacktest.Worker{ID: id, Name: fmt.Sprint("worker-", id), ClusterID: id}, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			t.Error("a worker was sent the token")
		}))
	}
	// This token is no worker's, and the fake lists every cluster to it, as a real server does to an administrator.
	settings := server.Settings()
	settings.TokenFile = testbed.WriteFile(t, t.TempDir(), "token", gpustacktest.RegistrationToken)
	_, err := newClient(t, settings).FindWorker(t.Context(), Selector{Path: oddPath, RegistrationTokenFile: settings.TokenFile})
	wantError(t, err, "several clusters")
}

func TestFindWorkerAsksAllAtOnceAndCancelsTheRest(t *testing.T) {
	asked := make(chan struct{}, 2)
	hangs := func(w http.ResponseWriter, r *http.Request) {
		asked <- struct{}{}
		gpustacktest.Hang(w, r, nil)
	}
	answersLast := func(w http.ResponseWriter, r *http.Request) {
		<-asked
		<-asked
		gpustacktest.Files(oddPath)(w, r)
	}
	began := time.Now()
	worker, err := findAmong(t, Selector{Path: oddPath}, hangs, answersLast, hangs)
	if worker.ID != 2 || time.Since(began) >= pathCheckTimeout {
		t.Errorf("got %+v, %v after %s", worker, err, time.Since(began))
	}
}
