package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/internal/jsonfield"
	"github.com/inference-exporter/inference_exporter/internal/wildcard"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/selector"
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

	// onlyWith, if not empty, has the route asked only while the page has one of these.
	onlyWith []selector.Selector
	// skip is a field. The items that have text in it are left out.
	skip string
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
	// Like, if given, is a pattern for a field of text. The value is 1 if it fits, and there is none otherwise.
	Like string `yaml:"like"`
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
			labels = labels.With(label.name, item.Label(label.Path))
		}
		// Without its name, an item's numbers would be taken for another's.
		if len(labels) < len(r.labels) || r.skip != "" && item.Text(r.skip) != "" {
			continue
		}
		for _, field := range r.values {
			value, found := field.read(item)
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

func (f jsonField) read(item jsonfield.Document) (value float64, found bool) {
	if f.Like == "" {
		return item.Number(f.Path)
	}
	text := item.Text(f.Path)
	return 1, text != "" && wildcard.Match(f.Like, text)
}

// Wants reports whether a route is worth asking of the engine that served a page of this shape, which may be nil.
func (r *Runtime) Wants(route JSONRoute, shape *page.Shape) bool {
	return route.onlyWith == nil || shape != nil && r.recognises(shape, route.onlyWith)
}

// modelPlaceholder in a route's path has the route asked once for each model on the page.
const modelPlaceholder = "{model}"

// IsForEachModel reports whether the route's path needs a model's name.
func (r JSONRoute) IsForEachModel() bool { return strings.Contains(r.Path, modelPlaceholder) }

// PathFor takes one of the names that ModelsToAsk returns.
func (r JSONRoute) PathFor(model string) string {
	return strings.ReplaceAll(r.Path, modelPlaceholder, model)
}

// pathStep keeps a name from leading to another route.
var pathStep = regexp.MustCompile(`^\w[\w.-]{0,127}$`)

// ModelsToAsk lists the first models of a page, if the runtime has a route for each.
func (r *Runtime) ModelsToAsk(shape *page.Shape) (models []string) {
	const most = 100
	if shape == nil || !slices.ContainsFunc(r.JSONRoutes, JSONRoute.IsForEachModel) {
		return nil
	}
	for _, family := range shape.Families {
		for i := 0; i < len(family.Series) && len(models) < most; i++ {
			if model := family.Series[i].Labels().First(r.Labels.Model); !slices.Contains(models, model) && pathStep.MatchString(model) {
				models = append(models, strings.Clone(model))
			}
		}
	}
	return models
}

// OfModel gives the model's name to the readings of its route that name none.
func (r *Runtime) OfModel(model string, readings []Reading) []Reading {
	readings = slices.Clone(readings)
	for i := range readings {
		if model != "" && readings[i].Labels.First(r.Labels.Model) == "" {
			readings[i].Labels = readings[i].Labels.With(r.Labels.Model[0], model)
		}
	}
	return readings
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
		Path     string              `yaml:"path"`
		When     string              `yaml:"when"`
		OnlyWith []selector.Selector `yaml:"only_with"`
		Each     string              `yaml:"each"`
		Skip     string              `yaml:"skip"`
		Labels   yamlfile.Node       `yaml:"labels"`
		Values   yamlfile.Node       `yaml:"values"`
	}{When: string(EachStart)}
	if err := cmp.Or(at.Decode(&spec), checkPath(at.Key("path"))); err != nil {
		return JSONRoute{}, err
	}
	route := JSONRoute{Path: spec.Path, When: Occasion(strings.ToLower(spec.When)), onlyWith: spec.OnlyWith, each: spec.Each, skip: spec.Skip}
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
	if route.When != EachStart && route.IsForEachModel() || route.When == EachStart && route.onlyWith != nil {
		return JSONRoute{}, at.Errorf("%s is only for a route that has when: start, and only_with is not allowed on such a route", modelPlaceholder)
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
