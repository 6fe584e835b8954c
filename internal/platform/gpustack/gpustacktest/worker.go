package gpustacktest

import (
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
)

// StartWorker serves a worker's API until the test ends, and lists it on the server at that address.
func (s *Server) StartWorker(t testing.TB, worker Worker, api http.Handler) {
	t.Helper()
	server := httptest.NewServer(api)
	t.Cleanup(server.Close)
	worker.AdvertiseAddress, worker.Port = "127.0.0.1", server.Listener.Addr().(*net.TCPAddr).Port
	s.PutWorker(worker)
}

// Files is the API of a worker that has these paths.
func Files(paths ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch path := r.URL.Query().Get("path"); {
		case r.URL.Path != "/files/file-exists":
			reply(w, http.StatusNotFound, row{"detail": "Not Found"})
		case bearer(r) != RegistrationToken:
			refuse(w, http.StatusUnauthorized, "unknown token "+bearer(r))
		default:
			exists := slices.Contains(paths, path)
			reply(w, http.StatusOK, row{"exists": exists, "path": path, "is_file": false, "is_dir": exists})
		}
	}
}
