package mapping

import (
	_ "embed"
	"sync"
)

// builtinFile is a copy of the repository's mappings.yaml, which Go cannot embed from a parent directory.
// make generate writes it, and a test holds the two equal.
//
//go:embed generated/mappings.yaml
var builtinFile []byte

var parseBuiltin = sync.OnceValue(func() *Layer {
	layer, err := Parse("built-in mappings.yaml", builtinFile)
	if err != nil {
		panic(err) // Every test of the package parses this file.
	}
	return layer
})

// Builtin returns the layer that ships with the exporter: the unified schema, and the rules for every runtime that it knows.
func Builtin() *Layer { return parseBuiltin() }
