package kubernetes

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/launch"
)

// flagsOf reads the command line of the container that has the port. Another container's flags may be another engine's.
func flagsOf(pod *corev1.Pod, port string, mappings *mapping.Set) []launch.Flag {
	containers := slices.Concat(pod.Spec.Containers, nativeSidecars(pod))
	owner := slices.IndexFunc(containers, func(c corev1.Container) bool {
		return slices.Contains(tcpPorts([]corev1.Container{c}, ""), port)
	})
	for i, container := range containers {
		args, environment := commandLine(container)
		runtime, command := mappings.Launches().OfContainer(args, environment)
		namesPort := runtime != nil && runtime.Read(command, environment).Port == launch.ParsePort(port)
		// A port need not be declared.
		if i == owner || owner < 0 && (namesPort || len(containers) == 1) {
			return mappings.Launches().Flags(command)
		}
	}
	return nil
}

// commandLine fills in $(NAME), as the kubelet does. What comes from a ConfigMap or a Secret is not known.
func commandLine(container corev1.Container) (args, environment []string) {
	var replacements []string
	for _, variable := range slices.Backward(container.Env) {
		if variable.ValueFrom == nil {
			replacements = append(replacements, "$("+variable.Name+")", variable.Value)
			environment = slices.Insert(environment, 0, variable.Name+"="+variable.Value)
		}
	}
	expander := strings.NewReplacer(replacements...)
	for _, arg := range slices.Concat(container.Command, container.Args) {
		args = append(args, expander.Replace(arg))
	}
	return args, environment
}
