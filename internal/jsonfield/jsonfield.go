// Package jsonfield picks the fields that the mappings name out of an engine's JSON reply. The rest may hold secrets.
// It decodes nothing else, since a decoded reply can take fifty times its size.
package jsonfield

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/inference-exporter/inference_exporter/internal/naming"
)

// Document is a reply or a part of one. Its zero value has no fields.
type Document struct{ value gjson.Result }

// Parse returns a Document with no fields for a reply that is not JSON.
func Parse(reply []byte) Document {
	if !json.Valid(reply) {
		return Document{}
	}
	return Document{gjson.ParseBytes(reply)}
}

// get takes a path such as data.0.id. A number in it is a position in a list.
func (d Document) get(path string) gjson.Result {
	value := d.value
	for step := range strings.SplitSeq(path, ".") {
		if value.Type != gjson.JSON { // The library would look for JSON inside a string.
			return gjson.Result{}
		}
		value = value.Get(gjson.Escape(step))
	}
	return value
}

// Text returns a string that is fit for a label, or "".
func (d Document) Text(path string) string {
	value := d.get(path)
	if value.Type != gjson.String || naming.CheckName(value.Str) != nil {
		return ""
	}
	return strings.Clone(strings.TrimSpace(value.Str)) // Or it would keep the whole reply alive.
}

// Label is like Text, but also takes a whole number, such as a rank.
func (d Document) Label(path string) string {
	if value := d.get(path); value.Type == gjson.Number {
		if number, err := strconv.Atoi(value.Raw); err == nil {
			return strconv.Itoa(number)
		}
	}
	return d.Text(path)
}

// Number returns a number, or 1 and 0 for true and false.
func (d Document) Number(path string) (number float64, found bool) {
	switch value := d.get(path); value.Type {
	case gjson.True:
		return 1, true
	case gjson.False:
		return 0, true
	case gjson.Number:
		number, err := strconv.ParseFloat(value.Raw, 64)
		return number, err == nil
	default:
		return 0, false
	}
}

// Items returns the first items of a list, up to a limit.
func (d Document) Items(path string, limit int) (items []Document, isList bool) {
	list := d.get(path)
	if !list.IsArray() {
		return nil, false
	}
	list.ForEach(func(_, item gjson.Result) bool {
		items = append(items, Document{item})
		return len(items) < limit
	})
	return items, true
}
