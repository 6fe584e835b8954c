package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/common/version"

	"github.com/inference-exporter/inference_exporter/internal/bugreport"
	"github.com/inference-exporter/inference_exporter/internal/figure"
	"github.com/inference-exporter/inference_exporter/internal/live"
)

var (
	//go:embed templates/*.html
	templateFiles embed.FS
	//go:embed templates/style.css
	style string
	//go:embed templates/live.js
	script string
)

// templates are parsed for the first visitor, since most exporters never have one.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"style":        func() template.CSS { return template.CSS(style) },
		"script":       func() template.JS { return template.JS(script) },
		"version":      func() string { return version.Version },
		"ago":          func(at time.Time) string { return figure.Duration(time.Since(at)) + " ago" },
		"join":         func(texts []string) string { return strings.Join(texts, ", ") },
		"clock":        func(at time.Time) string { return live.Clock(at, time.Now()) },
		"linkedRoutes": func() []string { return linkedRoutes },
	}).ParseFS(templateFiles, "templates/*.html"))
})

// securityPolicy allows our own style and script, and nothing that an engine's text could add.
var securityPolicy = sync.OnceValue(func() string {
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	return "default-src 'none'; style-src " + hash(style) + "; script-src " + hash(script) +
		"; connect-src 'self'; form-action 'self'; img-src data:; base-uri 'none'"
})

// frame is what every page has.
type frame struct {
	Title string
	// Home leads to the status page. Like every link it is relative, since a proxy may have put a prefix before our paths.
	Home string
	// AtRoot is set on a page whose address, behind such a prefix, may lack its last slash.
	AtRoot bool
	// Live is set on a page that refreshes.
	Live bool
}

func frameFor(r *http.Request, title string) frame {
	f := frame{Title: title, AtRoot: r.URL.Path == "/", Home: "?"}
	if !f.AtRoot {
		f.Home = "./" + strings.Repeat("../", max(strings.Count(r.URL.EscapedPath(), "/")-1, 0))
	}
	return f
}

// linkedRoutes are those that the status page links to.
var linkedRoutes = []string{"metrics", "metrics/raw", "sd", "api/v1/status", "api/v1/live"}

// Link leads to one of the linkedRoutes or to the report, for one target or, with "", for all.
// From the root it is only a query, which stays within a proxy's prefix whether or not that ends in a slash. See serveLink.
func (f frame) Link(route, target string) string {
	if f.AtRoot {
		return withTarget("?open="+route, "&", target)
	}
	return withTarget(route, "?", target)
}

func withTarget(address, separator, target string) string {
	if target == "" {
		return address
	}
	return address + separator + "target=" + url.QueryEscape(target)
}

// serveLink redirects to a route. Only the Referer tells how the browser spells the root's address.
func serveLink(w http.ResponseWriter, r *http.Request) {
	route := r.URL.Query().Get("open")
	if !slices.Contains(linkedRoutes, route) && "/"+route != bugreport.Route {
		http.NotFound(w, r)
		return
	}
	if from, err := url.Parse(r.Referer()); err == nil {
		if _, prefixEnd := path.Split(from.EscapedPath()); prefixEnd != "" {
			route = prefixEnd + "/" + route
		}
	}
	// Not http.Redirect, which would make the address absolute and lose a proxy's prefix.
	w.Header().Set("Location", withTarget("./"+route, "?", r.URL.Query().Get("target")))
	w.WriteHeader(http.StatusSeeOther)
}

func render[Data any](s *Server, w http.ResponseWriter, status int, name string, data Data) {
	var page bytes.Buffer
	if err := templates().ExecuteTemplate(&page, name, data); err != nil {
		s.Logger.Error("Page could not be drawn", "err", err)
		http.Error(w, "The page could not be drawn; see the log.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", securityPolicy())
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // The client has gone.
}
