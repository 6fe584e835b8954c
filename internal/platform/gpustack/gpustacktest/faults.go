package gpustacktest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
)

// Fault answers a request in place of the healthy server.
type Fault func(w http.ResponseWriter, r *http.Request, healthy http.Handler)

// Break gives a fault to each path that starts with route; "/" is all of them. The longest route wins.
// Watches that are open stay open.
func (s *Server) Break(route string, fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[route] = fault
}

// Heal removes every fault.
func (s *Server) Heal() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.faults)
}

func (s *Server) faultFor(path string) Fault {
	longest := ""
	for route := range s.faults {
		if strings.HasPrefix(path, route) && len(route) > len(longest) {
			longest = route
		}
	}
	return s.faults[longest]
}

// Status answers with an error that echoes the request's token.
func Status(status int) Fault {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		refuse(w, status, "refused "+r.Header.Get("Authorization"))
	}
}

// Body answers 200 with this text.
func Body(text string) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { _, _ = io.WriteString(w, text) }
}

// Empty answers with a believable list of nothing.
var Empty = Body(`{"items":[],"pagination":{"page":-1,"perPage":100,"total":0,"totalPage":0}}`)

// Hang never answers.
func Hang(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() }

// Cut sends the first half of each reply as if it were all.
var Cut = rewrite(func(body []byte) []byte { return body[:len(body)/2] })

// Truncate keeps only the newest items of each list, and leaves its total as it was.
func Truncate(keep int) Fault {
	return rewrite(func(body []byte) []byte {
		var list envelope
		if json.Unmarshal(body, &list) != nil || len(list.Items) <= keep {
			return body
		}
		list.Items = list.Items[:keep]
		return encode(list)
	})
}

// rewrite changes the body of every reply but a watch's.
func rewrite(change func(body []byte) []byte) Fault {
	return func(w http.ResponseWriter, r *http.Request, healthy http.Handler) {
		if r.URL.Query().Has("watch") {
			healthy.ServeHTTP(w, r)
			return
		}
		recorded := httptest.NewRecorder()
		healthy.ServeHTTP(recorded, r)
		w.WriteHeader(recorded.Code)
		_, _ = w.Write(change(recorded.Body.Bytes()))
	}
}
