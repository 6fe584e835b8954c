package kube

import (
	"fmt"
	"os"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/inference-exporter/inference_exporter/internal/setting"
)

// NodeName reads a node setting. It fills in ${VARIABLE} from the environment, because the pods of a DaemonSet
// share one config file. An unset variable is an error: an empty name would mean every node.
func NodeName(text string) (string, error) { return expandNode(text, os.Getenv) }

// CheckNode is NodeName's check for a machine that may lack the pod's environment.
func CheckNode(text string) error {
	_, err := expandNode(text, func(string) string { return "node" })
	return err
}

func expandNode(text string, getenv func(string) string) (string, error) {
	name, err := setting.ExpandEnv(text, getenv)
	switch {
	case err != nil:
		return "", fmt.Errorf("node: %w; set it from the pod's spec.nodeName", err)
	case text != "" && len(validation.IsDNS1123Subdomain(name)) > 0:
		return "", fmt.Errorf("node: %q is not a node's name; write one in lower case, or a variable such as ${NODE_NAME}", text)
	}
	return name, nil
}
