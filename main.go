// Command inference_exporter serves the metrics of LLM inference servers in one schema.
package main

import (
	"context"
	_ "embed"
	"os"

	"github.com/inference-exporter/inference_exporter/internal/cli"
)

//go:embed mappings.yaml
var builtInMappings []byte

func main() {
	program := cli.Program{Mappings: builtInMappings, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	os.Exit(program.Run(context.Background(), os.Args[1:]))
}
