package page

import (
	"slices"
	"strings"

	"github.com/prometheus/common/model"
)

// Label is a name and its value.
type Label struct{ Name, Value string }

// Labels are sorted by name, and none is empty.
type Labels []Label

// LabelsOf sorts a set of labels.
func LabelsOf(set model.LabelSet) (labels Labels) {
	for name, value := range set {
		labels = labels.With(string(name), string(value))
	}
	return labels
}

// Get returns a label's value, or "" if there is none.
func (l Labels) Get(name string) string {
	if i, found := l.search(name); found {
		return l[i].Value
	}
	return ""
}

// First returns the value of the first of these labels that is there, or "".
func (l Labels) First(names []string) string {
	for _, name := range names {
		if value := l.Get(name); value != "" {
			return value
		}
	}
	return ""
}

func (l Labels) search(name string) (int, bool) {
	return slices.BinarySearchFunc(l, name, func(label Label, name string) int { return strings.Compare(label.Name, name) })
}

// With returns a copy in which name has this value. An empty value leaves the label out.
func (l Labels) With(name, value string) Labels {
	i, found := l.search(name)
	changed := append(make(Labels, 0, len(l)+1), l[:i]...)
	if value != "" {
		changed = append(changed, Label{name, value})
	}
	if found {
		i++
	}
	return append(changed, l[i:]...)
}

// remove takes a label out in place.
func (l Labels) remove(name string) Labels {
	if i, found := l.search(name); found {
		return slices.Delete(l, i, i+1)
	}
	return l
}

// Including returns a copy with an engine's labels added. One that clashes with
// a different value here, or whose name is reserved, gets the prefix "exported_".
func (l Labels) Including(foreign Labels) Labels {
	l = append(make(Labels, 0, len(l)+len(foreign)), l...)
	for _, label := range foreign {
		name := strings.ReplaceAll(LegacyName(label.Name), ":", "_")
		if l.Get(name) == label.Value {
			continue
		}
		for l.Get(name) != "" || strings.HasPrefix(name, "__") || (name != label.Name && foreign.Get(name) != "") {
			name = "exported_" + name
		}
		i, _ := l.search(name)
		l = slices.Insert(l, i, Label{name, label.Value})
	}
	return l
}

var valueEscaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, `"`, `\"`)

// String is what the text format has between a series' braces.
func (l Labels) String() string { return string(l.appendText(make([]byte, 0, 256))) }

func (l Labels) appendText(text []byte) []byte {
	for i, label := range l {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(append(text, label.Name...), `="`...)
		text = append(append(text, valueEscaper.Replace(label.Value)...), '"')
	}
	return text
}

// Key is equal for equal labels.
func (l Labels) Key() string { return string(l.appendKey(make([]byte, 0, 256))) }

func (l Labels) appendKey(key []byte) []byte {
	const separator = 0xff // Never part of UTF-8.
	for _, label := range l {
		key = append(append(key, label.Name...), separator)
		key = append(append(key, label.Value...), separator)
	}
	return key
}
