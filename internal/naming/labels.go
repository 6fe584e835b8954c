// Package naming declares the names of the exporter's labels, and says which names and labels a target may have.
package naming

import (
	"slices"
	"strings"

	"github.com/prometheus/common/model"
)

// The labels of the unified families.
const (
	InstanceLabel    = "model_instance_name"
	RuntimeLabel     = "runtime"
	ModelLabel       = "model_name"
	ServedModelLabel = "served_model_name"
	ShardLabel       = "engine"
	RoleLabel        = "engine_role"
)

// The values of RoleLabel.
const (
	FrontendRole = "frontend"
	PrefillRole  = "prefill"
	DecodeRole   = "decode"
)

// The labels of a target's health series.
const (
	ReasonLabel        = "reason"
	VersionLabel       = "runtime_version"
	VersionSourceLabel = "version_source"
	DiscoveryLabel     = "discovery"
	FamilyLabel        = "family"
	CodeLabel          = "code"
)

// The labels that name a pod.
const (
	NamespaceLabel = "namespace"
	PodLabel       = "pod"
	// NodeLabel is on a target's info alone.
	NodeLabel = "node"
)

// The labels that name a container.
const (
	ContainerLabel      = "container"
	ComposeProjectLabel = "compose_project"
	ComposeServiceLabel = "compose_service"
)

var (
	// alwaysOurs are set by the exporter alone, on the unified families.
	alwaysOurs = []string{InstanceLabel, RuntimeLabel, ServedModelLabel, ShardLabel, model.BucketLabel, model.QuantileLabel}

	reservedFromTargets  = slices.Concat(alwaysOurs, []string{ReasonLabel, VersionLabel, VersionSourceLabel, DiscoveryLabel})
	reservedFromFamilies = slices.Concat(alwaysOurs, []string{ModelLabel, RoleLabel})

	roles = []string{FrontendRole, PrefillRole, DecodeRole}
)

// IsReservedFromFamilies reports whether the exporter sets a label, so that no family may declare it.
func IsReservedFromFamilies(name string) bool { return slices.Contains(reservedFromFamilies, name) }

// Role returns the value of RoleLabel that a word stands for, in any letter case.
// It is empty for words such as "unified", where one server does all the work.
func Role(word string) string {
	if role := strings.ToLower(word); slices.Contains(roles, role) {
		return role
	}
	return ""
}
