package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"time"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/internal/setting"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
)

func (c *Config) check(root yamlfile.Node) error {
	if c.Version != 1 {
		return root.Key("version").Errorf("must be 1, the only version that this release reads")
	}
	return cmp.Or(
		checkLabels(root.Key("labels"), c.Labels),
		positive(root.Key("scrape").Key("timeout"), c.Scrape.Timeout),
		positive(root.Key("scrape").Key("max_samples"), c.Scrape.MaxSamples),
		checkTargets(root.Key("targets").Items(), c.Targets),
		checkObjectives(root.Key("objectives").Items(), c.Objectives),
		c.Processes.check(root.Key("processes")),
		c.FileSD.check(root.Key("file_sd")),
		checkPodLabels(root.Key("kubernetes").Key("pod_labels")),
		c.Registration.check(root.Key("registration")),
		c.GPUStack.check(root.Key("gpustack")),
		c.Cleanup.check(root.Key("cleanup"), c.GPUStack != nil),
	)
}

func positive[Number int | time.Duration](at yamlfile.Node, value Number) error {
	if value <= 0 {
		return at.Errorf("must be greater than 0")
	}
	return nil
}

func positiveIfGiven[Number int | time.Duration](at yamlfile.Node, value Number) error {
	if at.IsEmpty() {
		return nil
	}
	return positive(at, value)
}

func checkLabels(at yamlfile.Node, labels model.LabelSet) error {
	return at.EachEntry(func(key, _ yamlfile.Node) error {
		name := model.LabelName(key.Text())
		return key.Wrap(naming.CheckLabel(name, labels[name]))
	})
}

// checkTargets is given the file's targets followed by those of the flags, which have no node.
func checkTargets(items []yamlfile.Node, targets []Target) error {
	for i, item := range items {
		if targets[i].URL.URL == nil {
			return item.Errorf("url is missing")
		}
		if err := cmp.Or(
			item.Key("gpus").Each(checkGPUName),
			positiveIfGiven(item.Key("max_running_requests"), targets[i].MaxRunningRequests),
			checkLabels(item.Key("labels"), targets[i].Labels),
		); err != nil {
			return err
		}
	}
	placeOf := map[string]string{}
	for _, t := range targets {
		if err := naming.CheckName(t.Name); err != nil {
			return fmt.Errorf("%s: %w", t.Place, err)
		}
		if first, taken := placeOf[t.Name]; taken {
			return fmt.Errorf("%s: duplicate target name %q, first used at %s; give each a name of its own", t.Place, t.Name, first)
		}
		placeOf[t.Name] = t.Place
	}
	return nil
}

func (f *FileSD) check(at yamlfile.Node) error {
	if f == nil {
		return nil
	}
	if len(f.Files) == 0 {
		return at.Errorf("files is missing")
	}
	for i, item := range at.Key("files").Items() {
		if _, err := filepath.Match(f.Files[i], ""); err != nil || f.Files[i] == "" {
			return item.Errorf("%q is not a file name or pattern", item.Text())
		}
	}
	return nil
}

func checkPodLabels(at yamlfile.Node) error {
	takenBy := map[string]string{}
	return at.EachEntry(func(theirs, value yamlfile.Node) error {
		ours := value.Text()
		if ours == naming.NamespaceLabel || ours == naming.PodLabel {
			return value.Errorf("label %q is set by the exporter; choose another name", ours)
		}
		if first, taken := takenBy[ours]; taken {
			return value.Errorf("label %q already gets its value from %s", ours, first)
		}
		takenBy[ours] = theirs.Text()
		return value.Wrap(naming.CheckLabel(model.LabelName(ours), ""))
	})
}

func (r *Registration) check(at yamlfile.Node) error {
	switch {
	case r == nil:
		return nil
	case r.TokenFile == "":
		return at.Errorf("token_file is missing")
	case len(r.AllowedNetworks) == 0:
		return at.Key("allowed_networks").Errorf("the list is empty, so no engine could be scraped; name at least one network")
	case r.GracePeriod < r.ReapTimeout:
		return at.Key("grace_period").Errorf("%s is shorter than reap_timeout, which is %s; it must be at least as long", r.GracePeriod, r.ReapTimeout)
	}
	_, err := setting.ReadToken(r.TokenFile)
	return cmp.Or(positive(at.Key("reap_timeout"), r.ReapTimeout), at.Key("token_file").Wrap(err))
}

// The token file is not opened: the worker may not have written it yet.
func (g *GPUStack) check(at yamlfile.Node) error {
	switch {
	case g == nil:
		return nil
	case g.URL.URL == nil:
		return at.Errorf("url is missing; set it here or with --gpustack.url")
	case g.TokenFile == "":
		return at.Key("token_file").Errorf("must not be empty")
	}
	return positive(at.Key("resync_interval"), g.ResyncInterval)
}

func (c *Cleanup) check(at yamlfile.Node, hasGPUStack bool) error {
	switch {
	case c == nil:
		return nil
	case !hasGPUStack:
		return at.Errorf("needs the gpustack section or --gpustack.url, to learn which workloads are expected")
	case c.Docker != nil && c.Kubernetes != nil:
		return at.Errorf("set docker or kubernetes, not both")
	case c.LabelPrefix == "":
		return at.Key("label_prefix").Errorf("must not be empty")
	case c.Mode == CleanupDelete && c.Docker != nil && !c.Docker.Exclusive:
		return at.Key("mode").Errorf("delete needs docker.exclusive: true, to confirm that no other worker uses this daemon")
	case c.Mode == CleanupDelete && c.Kubernetes != nil && (c.Kubernetes.Namespace == "" || c.Kubernetes.Node == ""):
		return at.Key("mode").Errorf("delete needs kubernetes.namespace and kubernetes.node, because workloads do not name their worker")
	}
	return cmp.Or(
		positive(at.Key("interval"), c.Interval),
		positive(at.Key("grace_period"), c.GracePeriod),
		positive(at.Key("benchmark_grace_period"), c.BenchmarkGracePeriod),
		positive(at.Key("max_deletions"), c.MaxDeletions),
	)
}
