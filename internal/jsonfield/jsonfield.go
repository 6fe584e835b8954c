// Package jsonfield picks the fields that the mappings name out of an engine's JSON reply. The rest may hold secrets.
package jsonfield

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/naming"
)

// Get returns the value at a path such as data.0.id, or nil. A number in the path is a position in a list.
func Get(document json.RawMessage, path string) json.RawMessage {
	for step := range strings.SplitSeq(path, ".") {
		var object map[string]json.RawMessage
		if json.Unmarshal(document, &object) == nil {
			document = object[step]
			continue
		}
		var list []json.RawMessage
		position, err := strconv.Atoi(step)
		if err != nil || json.Unmarshal(document, &list) != nil || position < 0 || position >= len(list) {
			return nil
		}
		document = list[position]
	}
	return document
}

// Text returns a string that is fit for a label, or "".
func Text(document json.RawMessage, path string) string {
	var text string
	if json.Unmarshal(Get(document, path), &text) != nil || naming.CheckName(text) != nil {
		return ""
	}
	return strings.TrimSpace(text)
}

// Number returns a number, or 1 and 0 for true and false.
func Number(document json.RawMessage, path string) (number float64, found bool) {
	switch value := string(Get(document, path)); value {
	case "true":
		return 1, true
	case "false":
		return 0, true
	default:
		number, err := strconv.ParseFloat(value, 64)
		return number, err == nil
	}
}
