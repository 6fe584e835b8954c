package mapping

import (
	"slices"

	"github.com/inference-exporter/inference_exporter/internal/jsonfield"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
)

// RouterRoute is how a server is read that has no metrics of its own, and starts an engine for each model that is asked for.
type RouterRoute struct {
	// A router's state route has the text Is in its Field.
	Field string `yaml:"field"`
	Is    string `yaml:"is"`
	// Path is the route whose list Each has the models. Each has its Name in one field, and in Status one of Loaded if it is.
	Path   string   `yaml:"path"`
	Each   string   `yaml:"each"`
	Name   string   `yaml:"name"`
	Status string   `yaml:"status"`
	Loaded []string `yaml:"loaded"`
	// Parameter picks a model in the query of the router's other routes.
	Parameter string `yaml:"parameter"`
}

func checkRouterRoute(at yamlfile.Node) error {
	for _, key := range []string{"field", "is", "each", "name", "status", "loaded", "parameter"} {
		if at.Key(key).IsEmpty() {
			return at.Errorf("%s is missing", key)
		}
	}
	return checkPath(at.Key("path"))
}

// LoadedModels picks the names out of the route's reply, sorted. It returns ErrOtherReply or ErrTooManyItems.
func (r *RouterRoute) LoadedModels(reply jsonfield.Document) (names []string, err error) {
	items, isList := reply.Items(r.Each, maxJSONItems+1)
	switch {
	case !isList:
		return nil, ErrOtherReply
	case len(items) > maxJSONItems:
		return nil, ErrTooManyItems
	}
	for _, item := range items {
		if name := item.Text(r.Name); name != "" && slices.Contains(r.Loaded, item.Text(r.Status)) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
