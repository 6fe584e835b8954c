package main

import (
	"fmt"
	"math"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// template is a page cut around its values.
type template struct {
	// texts has what comes before each value, and then the page's end.
	texts  []string
	values []float64
	// fixed marks the values that never change in a real engine.
	fixed []bool
}

func newTemplate(page string) template {
	t, text := template{}, ""
	for line := range strings.Lines(page) {
		cut := strings.LastIndexByte(line, ' ') + 1
		value, err := strconv.ParseFloat(strings.TrimSpace(line[cut:]), 64)
		if err != nil || line[0] == '#' {
			text += line
			continue
		}
		name := line[:strings.IndexAny(line+" ", "{ ")]
		t.texts, t.values, text = append(t.texts, text+line[:cut]), append(t.values, value), "\n"
		t.fixed = append(t.fixed, strings.HasSuffix(name, "_created") || strings.HasSuffix(name, "_info") || name == "process_start_time_seconds")
	}
	t.texts = append(t.texts, text)
	return t
}

// render multiplies every value and adds to it, which keeps histograms valid.
func (t template) render(page []byte, factor, added float64) []byte {
	for i, value := range t.values {
		if !t.fixed[i] {
			value = value*factor + added
		}
		if page = append(page, t.texts[i]...); value == math.Trunc(value) && math.Abs(value) < 1e15 {
			page = append(strconv.AppendInt(page, int64(value), 10), ".0"...)
		} else {
			page = strconv.AppendFloat(page, value, 'g', -1, 64)
		}
	}
	return append(page, t.texts[len(t.values)]...)
}

// runEngines gives each engine a port and values of its own, so that the exporter's page does not compress too well.
func runEngines(dir string, count int) {
	t := newTemplate(string(must(os.ReadFile(filepath.Join(dir, pageFile)))))
	buffers := sync.Pool{New: func() any { return new([]byte) }}
	var addresses []string
	for i := range count {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		addresses = append(addresses, listener.Addr().String())
		var requests atomic.Int64
		routes := http.NewServeMux()
		routes.HandleFunc("/version", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"version": "0.18.0"}`) })
		routes.HandleFunc("/metrics", func(w http.ResponseWriter, _ *http.Request) {
			buffer := buffers.Get().(*[]byte)
			defer buffers.Put(buffer)
			*buffer = t.render((*buffer)[:0], float64(100+i), float64(requests.Add(1)))
			w.Header().Set("Content-Length", strconv.Itoa(len(*buffer)))
			_, _ = w.Write(*buffer)
		})
		go func() { panic(http.Serve(listener, routes)) }()
	}
	check(os.WriteFile(filepath.Join(dir, addressesFile), []byte(strings.Join(addresses, "\n")), 0o600))
	serveChild(http.NotFoundHandler())
}
