package web

import (
	"net/http"
	"slices"
	"strings"
)

// programRoutes begin the paths whose errors stay plain text, unless a browser asks.
var programRoutes = []string{"/metrics", "/api/", "/sd", "/-/"}

type errorPage struct {
	frame
	Message string
}

// withErrorPages turns a plain-text error into a page with a way back, for a person.
func (s *Server) withErrorPages(routes http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		isForPrograms := slices.ContainsFunc(programRoutes, func(route string) bool { return strings.HasPrefix(r.URL.Path, route) })
		if isForPrograms && !strings.Contains(r.Header.Get("Accept"), "text/html") {
			routes.ServeHTTP(w, r)
			return
		}
		catcher := &errorCatcher{ResponseWriter: w}
		routes.ServeHTTP(catcher, r)
		if catcher.status != 0 {
			render(s, w, catcher.status, "error.html", errorPage{frameFor(r, http.StatusText(catcher.status)), catcher.message.String()})
		}
	})
}

// errorCatcher holds back what http.Error writes, and lets any other reply through.
type errorCatcher struct {
	http.ResponseWriter
	status  int
	message strings.Builder
}

func (c *errorCatcher) WriteHeader(status int) {
	isPlainText := strings.HasPrefix(c.Header().Get("Content-Type"), "text/plain") && c.Header().Get("Content-Encoding") == ""
	if status >= http.StatusBadRequest && isPlainText {
		c.status = status
		return
	}
	c.ResponseWriter.WriteHeader(status)
}

func (c *errorCatcher) Write(piece []byte) (int, error) {
	if c.status != 0 {
		return c.message.Write(piece)
	}
	return c.ResponseWriter.Write(piece)
}

// Unwrap lets http.ResponseController set deadlines.
func (c *errorCatcher) Unwrap() http.ResponseWriter { return c.ResponseWriter }
