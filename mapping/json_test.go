package mapping

import (
	"fmt"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/jsonfield"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

const jsonMappings = `
runtimes:
  - name: x
    json:
      - {path: /one, values: {size: data.1.size, asleep: asleep, load: {field: load, minimum: 1}}}
      - {path: /list, each: models, labels: {model: name}, values: {size: size}}`

var jsonReplies = []struct {
	route       int
	reply, want string
	recognised  bool
}{
	{0, `{"data": [{"size": 1}, {"size": 2.5e3}], "asleep": true, "load": 3, "api_key": "secret"}`, "size{} 2500, asleep{} 1, load{} 3", true},
	{0, `{"asleep": false, "load": 0}`, "asleep{} 0", true},
	{0, `{"data": [{"size": 1}], "asleep": null, "load": "3"}`, "", false},
	{0, `{"load": 3`, "", false},
	{0, `<html>`, "", false},
	{1, `{"models": [{"name": "a\"b", "size": 1}, {"name": "c"}, 7]}`, `size{model="a\"b"} 1`, true},
	{1, `{"models": [{"name": "\u001b[2J", "size": 1}, {"name": "c", "size": 2}]}`, `size{model="c"} 2`, true},
	{1, `{"models": []}`, "", true},
	{1, `{"models": null}`, "", false},
	{0, `{"data": "[{}, {\"size\": 1}]"}`, "", false},
	{1, `{"models": [` + strings.Repeat("0, ", maxJSONItems-1) + `{"name": "last", "size": 1}]}`, `size{model="last"} 1`, true},
	{1, `{"models": [` + strings.Repeat("0, ", maxJSONItems) + `{"name": "last", "size": 1}]}`, "", false},
}

func TestJSONRoutesGiveOnlyTheNumbersThatTheyName(t *testing.T) {
	routes := withBuiltIn(t, layer(t, jsonMappings)).Runtime("x").JSONRoutes
	for _, test := range jsonReplies {
		readings, err := routes[test.route].Read(jsonfield.Parse([]byte(test.reply)))
		recognised := err == nil
		var texts []string
		for _, reading := range readings {
			texts = append(texts, fmt.Sprintf("%s{%s} %v", reading.Name, reading.Labels, reading.Value))
		}
		if got := strings.Join(texts, ", "); got != test.want || recognised != test.recognised {
			t.Errorf("%s: got %q, recognised %v", test.reply, got, recognised)
		}
	}
}

// FuzzJSONRoute requires that any reply gives a page that Prometheus's parser takes.
func FuzzJSONRoute(f *testing.F) {
	for _, test := range jsonReplies {
		f.Add([]byte(test.reply))
	}
	f.Add([]byte(`{"models": [{"name": "m", "size": 3, "size_vram": 2, "context_length": 1}]}`))
	set := withBuiltIn(f)
	f.Fuzz(func(t *testing.T, reply []byte) {
		for _, runtime := range set.Runtimes() {
			for _, route := range runtime.JSONRoutes {
				if readings, _ := route.Read(jsonfield.Parse(reply)); readings != nil {
					testbed.ParsePage(t, render(t, set.Map(Input{Engine: Engine{Runtime: runtime}, Readings: readings}, nil)))
				}
			}
		}
	})
}
