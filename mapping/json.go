package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/internal/jsonfield"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
	"github.com/inference-exporter/inference_exporter/mapping/page"
)

// maxJSONItems is the longest list that is read. A longer one is refused, since a part of it would give short sums.
const maxJSONItems = 1000

// The reasons why a reply gives no readings.
var (
	ErrOtherReply   = errors.New("the reply has none of the route's fields")
	ErrTooManyItems = fmt.Errorf("the reply lists more items than the limit of %d", maxJSONItems)
)

// Occasion is when a JSON route is asked.
type Occasion string

// The occasions.
const (
	// EachStart is for what cannot change while the engine runs.
	EachStart  Occasion = "start"
	EachScrape Occasion = "scrape"
	// WhileIdle is on each scrape whose page shows no request running or waiting.
	WhileIdle Occasion = "idle"
)

// JSONRoute is a route whose reply has numbers, which rules read as if they were on the metrics page.
type JSONRoute struct {
	Path string
	When Occasion

	// each is the path of a list whose items are read one by one, if any.
	each   string
	labels []jsonField
	values []jsonField
}

// jsonField gives a name to a field of a reply.
type jsonField struct {
	name string
	Path string `yaml:"field"`
	// Minimum is the lowest true value, for a route that says 0 or -1 when it does not know.
	Minimum *float64 `yaml:"minimum"`
	MayLeak bool     `yaml:"may_leak"`
}

// Reading is one number of a JSON reply.
type Reading struct {
	Name   string
	Labels page.Labels
	Value  float64
	// MayLeak is set for a count of requests that may keep some which the engine has finished.
	MayLeak bool
}

// Read picks the route's numbers out of its reply, and keeps nothing else. It returns ErrOtherReply or ErrTooManyItems.
func (r JSONRoute) Read(reply jsonfield.Document) (readings []Reading, err error) {
	items, recognised := []jsonfield.Document{reply}, false
	if r.each != "" {
		items, recognised = reply.Items(r.each, maxJSONItems+1)
	}
	if len(items) > maxJSONItems {
		return nil, ErrTooManyItems
	}
	for _, item := range items {
		var labels page.Labels
		for _, label := range r.labels {
			labels = labels.With(label.name, item.Text(label.Path))
		}
		if len(labels) < len(r.labels) {
			continue // Without its name, an item's numbers would be taken for another's.
		}
		for _, field := range r.values {
			value, found := item.Number(field.Path)
			recognised = recognised || found
			if found && (field.Minimum == nil || value >= *field.Minimum) {
				readings = append(readings, Reading{field.name, labels, value, field.MayLeak})
			}
		}
	}
	if !recognised {
		return nil, ErrOtherReply
	}
	return readings, nil
}

// routeGiving returns the JSON route that has a value of this name, or nil.
func (r *Runtime) routeGiving(name string) *JSONRoute {
	for i, route := range r.JSONRoutes {
		if slices.ContainsFunc(route.values, func(field jsonField) bool { return field.name == name }) {
			return &r.JSONRoutes[i]
		}
	}
	return nil
}

func parseJSONRoute(at yamlfile.Node) (JSONRoute, error) {
	spec := struct {
		Path   string        `yaml:"path"`
		When   string        `yaml:"when"`
		Each   string        `yaml:"each"`
		Labels yamlfile.Node `yaml:"labels"`
		Values yamlfile.Node `yaml:"values"`
	}{When: string(EachStart)}
	if err := cmp.Or(at.Decode(&spec), checkPath(at.Key("path"))); err != nil {
		return JSONRoute{}, err
	}
	route := JSONRoute{Path: spec.Path, When: Occasion(strings.ToLower(spec.When)), each: spec.Each}
	if !slices.Contains([]Occasion{EachStart, EachScrape, WhileIdle}, route.When) {
		return JSONRoute{}, at.Key("when").Errorf("%q is not one of start, scrape and idle", spec.When)
	}
	var err error
	if route.labels, err = parseJSONFields(spec.Labels, checkLabelName); err != nil {
		return JSONRoute{}, err
	}
	if route.values, err = parseJSONFields(spec.Values, checkMetricName); err != nil {
		return JSONRoute{}, err
	}
	if route.When != WhileIdle && slices.ContainsFunc(route.values, func(field jsonField) bool { return field.MayLeak }) {
		return JSONRoute{}, at.Errorf("may_leak is only for a route that has when: idle")
	}
	if len(route.values) == 0 {
		return JSONRoute{}, at.Errorf("values is missing; write it like {my_name: the.field}")
	}
	return route, nil
}

func parseJSONFields(at yamlfile.Node, checkName func(yamlfile.Node) error) (fields []jsonField, err error) {
	err = at.EachEntry(func(name, value yamlfile.Node) (err error) {
		field := jsonField{name: name.Text()}
		if value.IsMapping() {
			err = value.Decode(&field)
		} else {
			err = value.Decode(&field.Path)
		}
		if fields, err = append(fields, field), cmp.Or(err, checkName(name)); err == nil && field.Path == "" {
			return value.Errorf("expected a field of the reply, such as data.0.id")
		}
		return err
	})
	return fields, err
}

func checkMetricName(at yamlfile.Node) error {
	if !model.LegacyValidation.IsValidMetricName(at.Text()) {
		return at.Errorf("%q is not a valid metric name: use letters, digits, _ and :", at.Text())
	}
	return nil
}
