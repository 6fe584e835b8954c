package gpustacktest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusNotFound, row{"detail": "Not Found"})
	})
	mux.HandleFunc("GET /metrics/targets", s.serveTargets)
	handle := func(pattern string, handler http.HandlerFunc) { mux.Handle(pattern, s.authorized(handler)) }
	for route, t := range s.tables {
		if route == Benchmarks && s.release == V20 {
			continue
		}
		handle("GET "+route, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Get("watch") == "true" {
				s.watch(w, r, t)
			} else {
				s.serveList(w, r, route)
			}
		})
		handle("GET "+route+"/{id}", func(w http.ResponseWriter, r *http.Request) {
			s.mu.Lock()
			defer s.mu.Unlock()
			if found := s.find(w, r, t); found != nil {
				reply(w, http.StatusOK, found)
			}
		})
	}
	handle("PUT "+Instances+"/{id}", s.updateInstance)
	handle("GET "+Backends+"/all", s.serveAllBackends)
	for route := range s.configs {
		handle("GET "+route, func(w http.ResponseWriter, _ *http.Request) {
			s.mu.Lock()
			defer s.mu.Unlock()
			_, _ = io.WriteString(w, s.configs[route])
		})
	}
	return mux
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

func (s *Server) authorized(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		everListed := slices.Concat(s.tables[Workers].newestFirst(nil), s.tables[Workers].deleted)
		isWorker := slices.ContainsFunc(everListed, func(worker row) bool { return isOwnToken(r, worker) })
		s.mu.Unlock()
		switch {
		case !isWorker && bearer(r) != RegistrationToken:
			refuse(w, http.StatusUnauthorized, "unknown token "+bearer(r))
		case !isWorker && s.release < V22 && !strings.HasPrefix(r.URL.Path, "/v2/metrics/"):
			refuse(w, http.StatusForbidden, "not for "+bearer(r))
		default:
			next(w, r)
		}
	}
}

func isOwnToken(r *http.Request, worker row) bool { return bearer(r) == Token(worker["id"].(int)) }

type envelope struct {
	Items      []row          `json:"items"`
	Pagination map[string]int `json:"pagination"`
}

func (s *Server) serveList(w http.ResponseWriter, r *http.Request, route string) {
	query := r.URL.Query()
	page, pageErr := strconv.Atoi(cmp.Or(query.Get("page"), "1"))
	perPage, perPageErr := strconv.Atoi(cmp.Or(query.Get("perPage"), "100"))
	if pageErr != nil || perPageErr != nil || perPage <= 0 {
		refuse(w, http.StatusUnprocessableEntity, "bad paging")
		return
	}
	s.mu.Lock()
	rows := s.tables[route].newestFirst(query)
	s.mu.Unlock()
	if me := slices.IndexFunc(rows, func(worker row) bool { return isOwnToken(r, worker) }); route == Workers && me >= 0 {
		rows[me] = rows[me].with(row{"me": true})
		if query.Get("me") == "true" {
			rows = rows[me : me+1]
		}
	}
	total := len(rows)
	switch {
	case page > 0:
		rows = rows[min((page-1)*perPage, total):min(page*perPage, total)]
	case route == Backends:
		rows = rows[:0]
	}
	reply(w, http.StatusOK, envelope{rows, map[string]int{
		"page": page, "perPage": perPage, "total": total, "totalPage": (total + perPage - 1) / perPage,
	}})
}

// find answers 404 itself if it returns nil.
func (s *Server) find(w http.ResponseWriter, r *http.Request, t *table) row {
	id, _ := strconv.Atoi(r.PathValue("id"))
	switch {
	case t.rows[id] != nil:
	case s.release >= V22:
		refuse(w, http.StatusNotFound, "no such object")
	default:
		reply(w, http.StatusNotFound, row{"error": row{"message": "no such object", "code": http.StatusNotFound, "type": "NotFound"}})
	}
	return t.rows[id]
}

// updateInstance writes the keys that are in the body, and no others.
func (s *Server) updateInstance(w http.ResponseWriter, r *http.Request) {
	var changes row
	err := json.NewDecoder(r.Body).Decode(&changes)
	required := []string{"name", "model_name", "source", requiredBySource[fmt.Sprint(changes["source"])]}
	if err != nil || r.Header.Get("Content-Type") != "application/json" ||
		slices.ContainsFunc(required, func(key string) bool { return changes[key] == nil }) {
		refuse(w, http.StatusUnprocessableEntity, fmt.Sprint("invalid body ", changes))
		return
	}
	delete(changes, "id")
	if s.release == V20 {
		delete(changes, "api_detected_backend_version")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.find(w, r, s.tables[Instances]); found != nil {
		found = found.with(changes)
		s.store(s.tables[Instances], found)
		reply(w, http.StatusOK, found)
	}
}

func (s *Server) serveAllBackends(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	rows := s.tables[Backends].newestFirst(nil)
	for i, stored := range rows {
		if stored["is_built_in"] == true {
			rows[i] = stored.with(row{
				"version_configs": stored["version_configs"].(row).with(row{ShippedVersion: row{"built_in_frameworks": []string{"cuda"}}}),
				"default_version": cmp.Or(stored["default_version"].(*string), new(ShippedVersion)),
			})
		}
	}
	reply(w, http.StatusOK, rows)
}

// serveTargets is Prometheus's service discovery, which a real server has on its metrics port.
func (s *Server) serveTargets(w http.ResponseWriter, _ *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	targets := []string{}
	for _, worker := range s.tables[Workers].newestFirst(nil) {
		if port := worker["metrics_port"].(*int); port != nil && *port > 0 {
			targets = append(targets, net.JoinHostPort(worker["ip"].(string), strconv.Itoa(*port)))
		}
	}
	reply(w, http.StatusOK, []row{{"labels": row{"cluster_id": "1", "cluster_name": "cluster-a"}, "targets": targets}})
}

func refuse(w http.ResponseWriter, status int, message string) {
	reply(w, status, row{"code": status, "reason": http.StatusText(status), "message": message})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(encode(body))
}
