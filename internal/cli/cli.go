// Package cli holds the flags and the commands.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/promslog"
	promslogflag "github.com/prometheus/common/promslog/flag"
	"github.com/prometheus/common/version"

	"github.com/inference-exporter/inference_exporter/internal/app"
	"github.com/inference-exporter/inference_exporter/internal/logqueue"
	"github.com/inference-exporter/inference_exporter/internal/platform/kube"
)

const programName = app.Name

// standardInput stands for the argument "-", which kingpin would take for a flag.
const standardInput = "(standard input)"

// Program is the exporter's command line.
type Program struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// invocation is one run of the program, with the flags that all commands share.
type invocation struct {
	Program
	logger *slog.Logger

	inputs    app.Inputs
	web       app.WebOptions
	checkOnly bool
}

// command is a subcommand.
type command struct {
	clause *kingpin.CmdClause
	run    func(context.Context) error
	// errorCode is the exit code of an error. It is 2 for a command whose answer can be no.
	errorCode int
}

// errAnswerIsNo makes a command exit with 1 and no message.
var errAnswerIsNo = errors.New("the answer is no")

// Run returns the exit code.
func (p Program) Run(ctx context.Context, args []string) int {
	if build, known := debug.ReadBuildInfo(); version.Version == "" && known {
		version.Version = strings.TrimPrefix(cmp.Or(build.Main.Version, "(devel)"), "v")
	}
	in := &invocation{Program: p}
	logging := &promslog.Config{Writer: p.Stderr}
	parser := kingpin.New(programName, "Serves the metrics of LLM inference servers to Prometheus, in one schema.")
	answered := false // By --help or --version.
	parser.UsageWriter(p.Stdout).ErrorWriter(p.Stderr).Terminate(func(int) { answered = true })
	parser.Version(version.Print(programName)).HelpFlag.Short('h')
	in.addFlags(parser)
	promslogflag.AddFlags(parser, logging)
	commands := []command{
		{parser.Command("serve", "Serve the targets' metrics.").Default(), in.serveCommand, 1},
		in.topCommand(parser),
		in.reportCommand(parser),
		in.demoCommand(parser),
		in.explainCommand(parser),
		in.findWorkerCommand(parser),
	}

	args = slices.Clone(args)
	for i, arg := range args {
		if arg == "-" {
			args[i] = standardInput
		}
	}
	chosen := commands[0]
	if parsed, _ := parser.ParseContext(args); parsed != nil { // Parse reports the error.
		for _, c := range commands {
			if c.clause == parsed.SelectedCommand {
				chosen = c
			}
		}
	}
	_, err := parser.Parse(args)
	if answered {
		return 0
	}
	if err != nil {
		err = fmt.Errorf("%w; try --help", err)
	} else {
		ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop) // A second signal ends the program at once.
		in.logger = logqueue.Wrap(promslog.New(logging))
		kube.LogTo(in.logger)
		err = chosen.run(ctx)
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errAnswerIsNo):
		return 1
	default:
		fmt.Fprintf(p.Stderr, "%s: %v\n", programName, err)
		return chosen.errorCode
	}
}
