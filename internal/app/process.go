package app

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/procfs"
)

var (
	cpuDesc      = prometheus.NewDesc("process_cpu_seconds_total", "User and system CPU time spent.", nil, nil)
	residentDesc = prometheus.NewDesc("process_resident_memory_bytes", "Resident memory size.", nil, nil)
	virtualDesc  = prometheus.NewDesc("process_virtual_memory_bytes", "Virtual memory size.", nil, nil)
	openFDsDesc  = prometheus.NewDesc("process_open_fds", "Open file descriptors.", nil, nil)
	maxFDsDesc   = prometheus.NewDesc("process_max_fds", "The limit on open file descriptors when the process started.", nil, nil)
	startDesc    = prometheus.NewDesc("process_start_time_seconds", "When the process started, as a Unix time.", nil, nil)
)

// processCollector has the usual process metrics for a fraction of the library's cost. On every scrape
// that one parses the host's /proc/stat, and network counters that in a pod are the engine's too.
type processCollector struct {
	self              procfs.Proc
	startTime, maxFDs float64
}

// newProcessCollector returns the library's where there is no /proc.
func newProcessCollector() prometheus.Collector {
	self, err := procfs.Self()
	if err != nil {
		return collectors.NewProcessCollector(collectors.ProcessCollectorOpts{})
	}
	c := processCollector{self: self}
	if stat, err := self.Stat(); err == nil {
		c.startTime, _ = stat.StartTime() // What cannot be read stays 0, and is left out.
	}
	if limits, err := self.Limits(); err == nil {
		c.maxFDs = float64(limits.OpenFiles)
	}
	return c
}

func (c processCollector) Describe(descs chan<- *prometheus.Desc) {
	prometheus.DescribeByCollect(c, descs)
}

func (c processCollector) Collect(metrics chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64) {
		if value > 0 {
			metrics <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value)
		}
	}
	gauge(startDesc, c.startTime)
	gauge(maxFDsDesc, c.maxFDs)
	if stat, err := c.self.Stat(); err == nil {
		metrics <- prometheus.MustNewConstMetric(cpuDesc, prometheus.CounterValue, stat.CPUTime())
		gauge(residentDesc, float64(stat.ResidentMemory()))
		gauge(virtualDesc, float64(stat.VirtualMemory()))
	}
	if open, err := c.self.FileDescriptorsLen(); err == nil {
		gauge(openFDsDesc, float64(open))
	}
}
