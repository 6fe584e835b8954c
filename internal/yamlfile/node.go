// Package yamlfile reads the YAML and JSON files that people write, strictly,
// and reports each mistake by file, line and key. yaml.v3's own errors name Go types and quote values, which may be secrets.
package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/inference-exporter/inference_exporter/internal/setting"
)

const (
	// MaxSize is the largest file that is read.
	MaxSize = 4 << 20
	// maxNodes bounds a document with its aliases expanded.
	maxNodes = 1_000_000
	// maxKeys bounds one mapping, so that a key may be looked up by walking it.
	maxKeys = 1000
)

// Node is a value in a document, or the place where an absent one would stand.
type Node struct {
	file string
	path string
	line int
	node *yaml.Node
}

// Entry is one key of a mapping. Key is a node so that an error can point at it.
type Entry struct {
	Key   Node
	Value Node
}

// Read returns a file's bytes, or enough of them for Parse to refuse it as too large.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxSize+1))
}

// Parse returns the root of the only document in data. An empty file has an absent root.
func Parse(file string, data []byte) (Node, error) {
	if len(data) > MaxSize {
		return Node{}, fmt.Errorf("%s: larger than the file size limit of %d MiB", file, MaxSize>>20)
	}
	root := Node{file: file, line: 1}
	data = requoteJSON(data)
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return Node{}, syntaxError(file, data, err)
		}
		content := root.child("", document.Content[0])
		if content.IsEmpty() {
			continue
		}
		if root.Present() {
			return Node{}, content.Errorf("a second document starts here; the file must hold only one")
		}
		if budget := maxNodes; !fits(content.node, &budget, 0) {
			return Node{}, fmt.Errorf("%s: its YAML aliases expand past the alias expansion limit of %d values", file, maxNodes)
		}
		root = content
	}
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// requoteJSON rewrites the escapes that JSON has and the YAML library lacks: \/ and surrogate pairs.
func requoteJSON(data []byte) []byte {
	if !bytes.ContainsRune(data, '\\') || !json.Valid(setting.TrimBOM(data)) {
		return data
	}
	return jsonString.ReplaceAllFunc(data, func(quoted []byte) []byte {
		var text string
		_ = json.Unmarshal(quoted, &text) // The whole document is valid.
		return strconv.AppendQuote(nil, text)
	})
}

func fits(node *yaml.Node, budget *int, depth int) bool {
	const maxDepth = 100 // An alias may point at its own parent.
	if *budget--; *budget < 0 || depth > maxDepth {
		return false
	}
	if node.Alias != nil {
		return fits(node.Alias, budget, depth+1)
	}
	for _, child := range node.Content {
		if !fits(child, budget, depth+1) {
			return false
		}
	}
	return true
}

func (n Node) child(path string, node *yaml.Node) Node {
	line := node.Line
	if node.Alias != nil {
		node = node.Alias
	}
	return Node{file: n.file, path: path, line: line, node: node}
}

func (n Node) keyPath(key string) string {
	if n.path == "" {
		return key
	}
	return n.path + "." + key
}

// Present reports whether the document has this value, even as a bare key.
func (n Node) Present() bool { return n.node != nil }

// IsEmpty reports whether the value is absent or null.
func (n Node) IsEmpty() bool { return n.node == nil || n.node.ShortTag() == "!!null" }

// IsList reports whether the value is a sequence.
func (n Node) IsList() bool { return n.node != nil && n.node.Kind == yaml.SequenceNode }

// IsMapping reports whether the value has keys.
func (n Node) IsMapping() bool { return n.node != nil && n.node.Kind == yaml.MappingNode }

// Text is a single value as it was written, and empty for anything else.
func (n Node) Text() string {
	if n.IsEmpty() {
		return ""
	}
	return n.node.Value
}

// Place is the value's file and line.
func (n Node) Place() string { return fmt.Sprintf("%s:%d", n.file, n.line) }

// Position is the node without its value, for Place and Errorf. Keeping the node itself would keep all of the document below it.
func (n Node) Position() Node {
	n.node = nil
	return n
}

// Errorf returns an error that starts with the value's file, line and key.
func (n Node) Errorf(format string, args ...any) error {
	cause := fmt.Errorf(format, args...)
	if n.path == "" {
		return fmt.Errorf("%s: %w", n.Place(), cause)
	}
	return fmt.Errorf("%s: %s: %w", n.Place(), n.path, cause)
}

// Wrap is Errorf for an error that may be nil.
func (n Node) Wrap(err error) error {
	if err == nil {
		return nil
	}
	return n.Errorf("%w", err)
}

// Key returns the value of a key, matched in any letter case.
func (n Node) Key(name string) Node {
	entries, _ := n.Entries() // Decode reports a value that is no mapping.
	for _, entry := range entries {
		if strings.EqualFold(entry.Key.Text(), name) {
			return entry.Value
		}
	}
	return Node{file: n.file, path: n.keyPath(name), line: n.line}
}

// Items returns a list's values. Any other value counts as a list of one.
func (n Node) Items() []Node {
	if n.IsEmpty() {
		return nil
	}
	if !n.IsList() {
		return []Node{n}
	}
	items := make([]Node, len(n.node.Content))
	for i, item := range n.node.Content {
		items[i] = n.child(fmt.Sprintf("%s[%d]", n.path, i), item)
	}
	return items
}

// Entries returns a mapping's keys in document order, followed by those merged in with "<<".
func (n Node) Entries() ([]Entry, error) { return n.entries(false) }

// EntriesWithRepeats is Entries for another program's file, which may set a key twice.
func (n Node) EntriesWithRepeats() ([]Entry, error) { return n.entries(true) }

func (n Node) entries(mayRepeat bool) ([]Entry, error) {
	if n.IsEmpty() {
		return nil, nil
	}
	if !n.IsMapping() {
		return nil, n.Errorf("expected keys and values")
	}
	var entries, merged []Entry
	lineOf := map[string]int{}
	for i := 0; i < len(n.node.Content); i += 2 {
		key := n.child(n.path, n.node.Content[i])
		if key.node.ShortTag() == "!!merge" {
			for _, source := range n.child(n.path, n.node.Content[i+1]).Items() {
				source.path = n.path
				inherited, err := source.Entries()
				if err != nil {
					return nil, err
				}
				merged = append(merged, inherited...)
			}
			continue
		}
		if first, repeated := lineOf[key.Text()]; repeated && !mayRepeat {
			return nil, key.Errorf("key %q is already set on line %d", key.Text(), first)
		}
		lineOf[key.Text()] = key.line
		entries = append(entries, Entry{key, n.child(n.keyPath(key.Text()), n.node.Content[i+1])})
	}
	for _, entry := range merged {
		if _, overridden := lineOf[entry.Key.Text()]; !overridden {
			lineOf[entry.Key.Text()] = entry.Key.line
			entries = append(entries, entry)
		}
	}
	if len(entries) > maxKeys {
		return nil, n.Errorf("more keys than the limit of %d", maxKeys)
	}
	return entries, nil
}

// Each checks the Items, and returns the first error.
func (n Node) Each(check func(Node) error) error {
	for _, item := range n.Items() {
		if err := check(item); err != nil {
			return err
		}
	}
	return nil
}

// EachEntry visits the Entries, and returns the first error.
func (n Node) EachEntry(visit func(key, value Node) error) error {
	entries, err := n.Entries()
	for i := 0; i < len(entries) && err == nil; i++ {
		err = visit(entries[i].Key, entries[i].Value)
	}
	return err
}
