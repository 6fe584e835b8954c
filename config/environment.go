package config

import (
	"cmp"
	"os"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/internal/variables"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
)

// expandEnvironment fills in ${NAME} in the few values that differ between the pods that share one ConfigMap.
// A node is filled in later, by kube.NodeName, so that a DaemonSet's config can be checked outside its pods.
// Elsewhere a $ stays as it is, since a password may hold one.
func (c *Config) expandEnvironment(root yamlfile.Node) (err error) {
	expand := func(at yamlfile.Node, text string) string {
		text, unset := variables.Expand(text, os.Getenv)
		if unset != nil {
			err = cmp.Or(err, at.Errorf("%w", unset))
		}
		return text
	}
	for name, value := range c.Labels {
		c.Labels[name] = model.LabelValue(expand(root.Key("labels").Key(string(name)), string(value)))
	}
	if c.Cleanup != nil && c.Cleanup.Kubernetes != nil {
		k, at := c.Cleanup.Kubernetes, root.Key("cleanup").Key("kubernetes")
		k.Namespace = expand(at.Key("namespace"), k.Namespace)
	}
	return err
}
