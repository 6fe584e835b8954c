package config

import (
	"cmp"
	"os"
	"regexp"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
)

var variablePattern = regexp.MustCompile(`\$\{\w+\}`)

// expandEnvironment fills in ${NAME} in the few values that differ between the pods that share one ConfigMap.
// A node is filled in later, by kube.NodeName, so that a DaemonSet's config can be checked outside its pods.
// Elsewhere a $ stays as it is, since a password may hold one.
func (c *Config) expandEnvironment(root yamlfile.Node) (err error) {
	expand := func(at yamlfile.Node, text string) string {
		return variablePattern.ReplaceAllStringFunc(text, func(variable string) string {
			name := variable[len("${") : len(variable)-len("}")]
			value := os.Getenv(name)
			if value == "" {
				err = cmp.Or(err, at.Errorf("the environment variable %s is unset or empty", name))
			}
			return value
		})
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
