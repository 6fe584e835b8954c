package live_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/live"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

// jsonFields is a set of jq paths, such as .targets[].name.
type jsonFields map[string]bool

// addType adds the fields that encoding/json writes for a value of this type at this path.
func (f jsonFields) addType(path string, of reflect.Type) {
	switch {
	case of.Implements(reflect.TypeFor[json.Marshaler]()): // A time or a figure is a single value.
	case of.Kind() == reflect.Pointer:
		f.addType(path, of.Elem())
	case of.Kind() == reflect.Slice, of.Kind() == reflect.Map:
		f.addType(path+"[]", of.Elem())
	case of.Kind() == reflect.Struct:
		for field := range of.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.Anonymous && name == "" {
				f.addType(path, field.Type)
			} else if field.IsExported() && name != "-" {
				fieldPath := path + "." + cmp.Or(name, field.Name)
				f[fieldPath] = true
				f.addType(fieldPath, field.Type)
			}
		}
	}
}

// documentedFields reads the tables of a section. The paragraph before each table gives the jq paths of the objects that have its fields.
func documentedFields(section string) jsonFields {
	objectPath, fieldName := regexp.MustCompile("`(\\.[^`]*)`"), regexp.MustCompile("`([^`]+)`")
	fields, paragraphs := jsonFields{}, strings.Split(section, "\n\n")
	for i := 1; i < len(paragraphs); i++ {
		for row := range strings.Lines(paragraphs[i]) {
			if !strings.HasPrefix(row, "|") {
				continue
			}
			names, _, _ := strings.Cut(row[1:], "|")
			for _, object := range objectPath.FindAllStringSubmatch(paragraphs[i-1], -1) {
				for _, name := range fieldName.FindAllStringSubmatch(names, -1) {
					// p50.seconds documents p50 too.
					path := strings.TrimSuffix(object[1], ".")
					for part := range strings.SplitSeq(name[1], ".") {
						path += "." + part
						fields[path] = true
					}
				}
			}
		}
	}
	return fields
}

func TestEveryJSONFieldIsDocumented(t *testing.T) {
	t.Parallel()
	_, section, found := strings.Cut(testbed.ReadFile(t, testbed.Root(), "docs", "top.md"), "\n## JSON fields\n")
	if !found {
		t.Fatal("docs/top.md has no section on the JSON fields")
	}
	section, _, _ = strings.Cut(section, "\n## ")
	documented, written := documentedFields(section), jsonFields{}
	written.addType("", reflect.TypeFor[live.Report]())

	for _, path := range slices.Sorted(maps.Keys(written)) {
		if !documented[path] {
			t.Errorf("docs/top.md lacks the field %s", path)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(documented)) {
		if !written[path] {
			t.Errorf("docs/top.md names the field %s, which does not exist", path)
		}
	}
}
