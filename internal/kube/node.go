package kube

import (
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/inference-exporter/inference_exporter/internal/variables"
)

// NodeName reads a node setting. It fills in ${VARIABLE} from the environment, because the pods of a DaemonSet
// share one config file. An unset variable is an error: an empty name would mean every node.
func NodeName(setting string) (string, error) { return expandNode(setting, os.Getenv) }

// CheckNode is NodeName's check for a machine that may lack the pod's environment.
func CheckNode(setting string) error {
	_, err := expandNode(setting, func(string) string { return "node" })
	return err
}

func expandNode(setting string, getenv func(string) string) (string, error) {
	name, err := variables.Expand(setting, getenv)
	switch {
	case err != nil:
		return "", fmt.Errorf("node: %w; set it from the pod's spec.nodeName", err)
	case setting != "" && len(validation.IsDNS1123Subdomain(name)) > 0:
		return "", fmt.Errorf("node: %q is not a node's name; write one in lower case, or a variable such as ${NODE_NAME}", setting)
	}
	return name, nil
}
