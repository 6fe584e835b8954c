package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/alecthomas/kingpin/v2"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/platform/gpustack"
)

// workerFinder is the find-worker command.
type workerFinder struct {
	*invocation
	selector gpustack.Selector
	idGiven  bool
}

func (in *invocation) findWorkerCommand(parser *kingpin.Application) command {
	f := &workerFinder{invocation: in}
	clause := parser.Command("find-worker", "Print the id and name of the GPUStack worker on which a file or directory exists. "+
		"Exits with 0 if found, 1 if not, and 2 on an error.")
	clause.Flag("path", "A file or directory, as the workers see it.").PlaceHolder("PATH").StringVar(&f.selector.Path)
	clause.Flag("worker-id", "Consider only this worker.").PlaceHolder("ID").IsSetByUser(&f.idGiven).IntVar(&f.selector.WorkerID)
	clause.Flag("registration-token-file", "A file with the cluster's registration token, to ask the workers about --path.").
		PlaceHolder("FILE").StringVar(&f.selector.RegistrationTokenFile)
	return command{clause, f.run, 2}
}

func (f *workerFinder) run(ctx context.Context) error {
	cfg, err := config.Load(f.inputs.ConfigFile, f.inputs.ConfigFlags)
	switch {
	case err != nil:
		return err
	case f.idGiven && f.selector.WorkerID <= 0:
		return errors.New("--worker-id must be greater than 0")
	case !f.idGiven && f.selector.Path == "":
		return errors.New("give --path, --worker-id or both")
	case f.selector.Path != "" && f.selector.RegistrationTokenFile == "":
		return errors.New("--path needs --registration-token-file, because that is the only token that every worker accepts")
	case cfg.GPUStack == nil:
		return errors.New("give the server with --gpustack.url")
	}
	client, err := gpustack.NewClient(cfg.GPUStack)
	if err != nil {
		return fmt.Errorf("gpustack: %w", err)
	}
	defer client.Close()

	worker, err := client.FindWorker(ctx, f.selector)
	if errors.Is(err, gpustack.ErrPathAbsent) {
		fmt.Fprintf(f.Stderr, "No worker that was asked has %q.\n", f.selector.Path)
		return errAnswerIsNo
	} else if err != nil {
		return err
	}
	if strings.ContainsFunc(worker.Name, unicode.IsControl) {
		worker.Name = strconv.Quote(worker.Name)
	}
	_, err = fmt.Fprintf(f.Stdout, "%d\t%s\n", worker.ID, worker.Name)
	return err
}
