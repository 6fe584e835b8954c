// Command inference_exporter serves the metrics of LLM inference servers in one schema.
package main

import (
	"context"
	"os"

	"github.com/inference-exporter/inference_exporter/internal/cli"
)

func main() {
	program := cli.Program{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	os.Exit(program.Run(context.Background(), os.Args[1:]))
}
