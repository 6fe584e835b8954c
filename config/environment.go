package config

import (
	"os"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/internal/setting"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
)

// expandEnvironment fills in ${NAME} in the few values that differ between the pods that share one ConfigMap.
// A node is filled in later, by kube.NodeName, so that a DaemonSet's config can be checked outside its pods.
// Elsewhere a $ stays as it is, since a password may hold one.
func (c *Config) expandEnvironment(root yamlfile.Node) (err error) {
	for name, value := range c.Labels {
		expanded, err := setting.ExpandEnv(string(value), os.Getenv)
		if err != nil {
			return root.Key("labels").Key(string(name)).Errorf("%w", err)
		}
		c.Labels[name] = model.LabelValue(expanded)
	}
	cluster := orEmpty(orEmpty(c.Cleanup).Kubernetes)
	cluster.Namespace, err = setting.ExpandEnv(cluster.Namespace, os.Getenv)
	return root.Key("cleanup").Key("kubernetes").Key("namespace").Wrap(err)
}
