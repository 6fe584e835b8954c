package mapping

import (
	_ "embed"
)

// builtinFile is a copy of the repository's mappings.yaml, which Go cannot embed from a parent directory.
// make generate writes it, and a test holds the two equal.
//
//go:embed generated/mappings.yaml
var builtinFile []byte

// Builtin returns the layer that ships with the exporter: the unified schema, and the rules for every runtime that it knows.
func Builtin() *Layer { return fileLayer("built-in mappings.yaml", builtinFile) }
