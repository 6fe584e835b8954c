package cli

import (
	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/exporter-toolkit/web/kingpinflag"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// addFlags declares the flags that all commands share.
func (in *invocation) addFlags(parser *kingpin.Application) {
	parser.Flag("discover", "Find the engines among this host's processes and Docker containers, and read its GPUs with nvidia-smi.").
		BoolVar(&in.inputs.ConfigFlags.Discover)
	parser.Flag("target", "An engine to scrape; host:port is enough. Repeatable.").
		PlaceHolder("[NAME=]URL").StringsVar(&in.inputs.ConfigFlags.Targets)
	parser.Flag("target.max-running-requests", "The most requests that each --target runs at once. "+
		"The estimate of capacity needs this limit for vLLM, which does not report it.").
		PlaceHolder("N").Uint16Var(&in.inputs.ConfigFlags.MaxRunningRequests)
	parser.Flag("config.file", "The config file.").
		PlaceHolder("FILE").StringVar(&in.inputs.ConfigFile)
	parser.Flag("config.check", "Check the config, mappings and file_sd files, and exit.").
		BoolVar(&in.checkOnly)
	parser.Flag("mappings.file", "A file of mappings that add to or override the built-in ones, in the exporter's format or GPUStack's. Repeatable.").
		PlaceHolder("FILE").StringsVar(&in.inputs.MappingsFiles)
	parser.Flag("metrics.prefix", "The prefix of every unified metric's name.").
		Default(mapping.DefaultPrefix).StringVar(&in.inputs.MappingOptions.Prefix)
	parser.Flag("metrics.align-buckets", "Serve each latency histogram with the same buckets for every runtime, so that they can be added up. "+
		"The count of a bucket that the engine does not have is an estimate. --no-metrics.align-buckets serves the engines' own buckets.").
		Default("true").BoolVar(&in.inputs.MappingOptions.AlignBuckets)
	parser.Flag("gpus.url", "The URL of this host's GPU exporter, such as dcgm-exporter at 127.0.0.1:9400.").
		PlaceHolder("URL").StringVar(&in.inputs.ConfigFlags.GPUsURL)
	parser.Flag("gpustack.url", "The URL of the GPUStack server. The exporter then scrapes the models of the worker that it runs beside.").
		PlaceHolder("URL").Envar("GPUSTACK_SERVER_URL").StringVar(&in.inputs.ConfigFlags.GPUStackURL)
	parser.Flag("gpustack.token-file", "The GPUStack worker's token file.").
		PlaceHolder(config.DefaultGPUStackTokenFile).StringVar(&in.inputs.ConfigFlags.GPUStackTokenFile)
	in.web.Toolkit = kingpinflag.AddFlags(parser, ":10152")
	parser.Flag("web.max-requests", "How many requests for all targets' metrics each route answers at once. Further requests wait. 0 means no limit.").
		Default("40").Uint16Var(&in.web.MaxRequests)
	parser.Flag("web.enable-lifecycle", "Allow POST /-/reload.").
		BoolVar(&in.web.EnableLifecycle)
}
