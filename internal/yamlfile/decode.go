package yamlfile

import (
	"encoding"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"gopkg.in/yaml.v3"
)

// selfDecoder is how Prometheus's own settings types apply their defaults and checks.
type selfDecoder interface {
	UnmarshalYAML(unmarshal func(any) error) error
}

// Decode fills the value that out points to, by its yaml tags, and keeps the
// fields that the document leaves out. A field of type Node is kept undecoded.
//
// The YAML library's strict mode is not used: its errors name Go types and
// quote values, which may be secrets.
func (n Node) Decode(out any) error { return n.decode(reflect.ValueOf(out).Elem()) }

func (n Node) decode(out reflect.Value) error {
	if node, undecoded := out.Addr().Interface().(*Node); undecoded {
		*node = n
		return nil
	}
	if n.IsEmpty() {
		return nil
	}
	if tag := n.node.Tag; strings.HasPrefix(tag, "!") && !strings.HasPrefix(tag, "!!") {
		return n.Errorf("a value that starts with ! needs quotes")
	}
	switch value := out.Addr().Interface().(type) {
	case *time.Duration:
		return n.decodeDuration(value)
	case encoding.TextUnmarshaler:
		if n.node.Kind != yaml.ScalarNode {
			return n.Errorf("expected a single value")
		}
		return n.Wrap(value.UnmarshalText([]byte(strings.TrimSpace(n.Text()))))
	}
	switch out.Kind() {
	case reflect.Pointer:
		if out.IsNil() {
			out.Set(reflect.New(out.Type().Elem()))
		}
		return n.decode(out.Elem())
	case reflect.Slice:
		return n.decodeList(out)
	case reflect.Map:
		return n.decodeMap(out)
	case reflect.Struct:
		return n.decodeStruct(out)
	default:
		return n.decodeScalar(out)
	}
}

func (n Node) decodeDuration(out *time.Duration) error {
	text := strings.ToLower(strings.TrimSpace(n.Text()))
	duration, err := time.ParseDuration(text)
	if err != nil {
		inDays, err := model.ParseDuration(text)
		if err != nil {
			return n.Errorf("%q is not a duration; write it with a unit, such as 30s or 5m", n.Text())
		}
		duration = time.Duration(inDays)
	}
	*out = duration
	return nil
}

func (n Node) decodeScalar(out reflect.Value) error {
	// The library would cut off a fraction, and read 200.000 as 200.
	hasFraction := out.CanInt() && strings.Contains(n.Text(), ".")
	if n.node.Kind == yaml.ScalarNode && !hasFraction && n.node.Decode(out.Addr().Interface()) == nil {
		return nil
	}
	switch out.Kind() {
	case reflect.Bool:
		return n.Errorf("expected true or false")
	case reflect.Int, reflect.Int64:
		return n.Errorf("expected a whole number, with no quotes, point or comma")
	case reflect.Float64:
		return n.Errorf("expected a number")
	case reflect.String:
		return n.Errorf("expected a single value")
	default:
		return n.Errorf("not one of the values that this key takes")
	}
}

func (n Node) decodeList(out reflect.Value) error {
	items := n.Items()
	out.Set(reflect.MakeSlice(out.Type(), len(items), len(items)))
	for i, item := range items {
		if item.IsEmpty() {
			return item.Errorf("the list item is empty")
		}
		if err := item.decode(out.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (n Node) decodeMap(out reflect.Value) error {
	out.Set(reflect.MakeMap(out.Type()))
	return n.EachEntry(func(key, value Node) error {
		decoded := reflect.New(out.Type().Elem()).Elem()
		err := value.decode(decoded)
		out.SetMapIndex(reflect.ValueOf(key.Text()).Convert(out.Type().Key()), decoded)
		return err
	})
}

func (n Node) decodeStruct(out reflect.Value) error {
	_, decodesItself := out.Addr().Interface().(selfDecoder)
	if !decodesItself || n.IsMapping() {
		if err := n.decodeFields(out); err != nil {
			return err
		}
	}
	if !decodesItself {
		return nil
	}
	out.SetZero()
	err := n.node.Decode(out.Addr().Interface())
	if _, quotesValue := errors.AsType[*yaml.TypeError](err); quotesValue {
		return n.Errorf("expected keys and values, with any list in [brackets]")
	}
	if err != nil && !n.IsMapping() {
		return n.Errorf("not a valid value for this key")
	}
	return n.Wrap(err)
}

func (n Node) decodeFields(out reflect.Value) error {
	if first := out.Field(0); first.Kind() == reflect.Map && out.Type().Field(0).Tag.Get("yaml") == ",inline" {
		return n.decodeMap(first)
	}
	fields := map[string]reflect.Value{}
	addFields(fields, out)
	keys := slices.Sorted(maps.Keys(fields))
	if !n.IsMapping() {
		return n.Errorf("expected keys and values; the keys here are %s", strings.Join(keys, ", "))
	}
	seen := map[string]bool{}
	return n.EachEntry(func(key, value Node) error {
		name := strings.ToLower(key.Text())
		field, known := fields[name]
		if !known {
			return Entry{key, value}.unknown(keys)
		}
		if seen[name] {
			return key.Errorf("key %q is set twice", name)
		}
		seen[name] = true
		key.node.Value = name // A selfDecoder matches the exact spelling.
		return value.decode(field)
	})
}

// unknown does not repeat what may be a value that a slip made into a key, since that may be a secret.
func (e Entry) unknown(known []string) error {
	keys := strings.Join(known, ", ")
	switch name, _, runTogether := strings.Cut(e.Key.Text(), ":"); {
	case runTogether && slices.Contains(known, strings.ToLower(name)):
		return e.Key.Errorf("put a space after %q", name+":")
	case e.Value.IsEmpty():
		return e.Key.Errorf("unknown key with no value; if it is part of a value that contains a comma, quote that value; the keys here are %s", keys)
	default:
		return e.Key.Errorf("unknown key %q; the keys here are %s", e.Key.Text(), keys)
	}
}

func addFields(fields map[string]reflect.Value, out reflect.Value) {
	for field, value := range out.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		if options == "inline" {
			addFields(fields, value)
		} else if name != "" && name != "-" {
			fields[name] = value
		}
	}
}
