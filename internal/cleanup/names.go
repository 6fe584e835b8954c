package cleanup

import (
	"fmt"
	"hash/fnv"
	"regexp"
	"strings"
)

// nameSuffixes match what GPUStack's deployer adds to a workload's name for each of its resources.
var nameSuffixes = map[component]*regexp.Regexp{
	restarterContainer: regexp.MustCompile(`^-unhealthy-restart$`),
	runContainer:       regexp.MustCompile(`^-run-\d+$`),
	initContainer:      regexp.MustCompile(`^-init-\d+$`),
	pauseContainer:     regexp.MustCompile(`^-pause$`),
	volume:             regexp.MustCompile(`^-.+$`),
	pod:                regexp.MustCompile(`^$`),
	service:            regexp.MustCompile(`^$`),
	configMap:          regexp.MustCompile(`^-\d+-\d+$`), // The positions of a container, and of its file.
}

// isNamedAfter reports whether GPUStack would give this name to a component of a workload that it calls base.
func isNamedAfter(base, name string, c component) bool {
	suffix, hasBase := strings.CutPrefix(name, base)
	return hasBase && nameSuffixes[c].MatchString(suffix)
}

// hashedName stands in for a workload's name where Kubernetes would refuse that, as it does one with capitals.
func hashedName(workload string) string {
	hash := fnv.New64a()
	hash.Write([]byte(workload))
	return fmt.Sprintf("gpustack-%016x", hash.Sum64())
}
