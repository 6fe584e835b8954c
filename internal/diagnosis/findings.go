// Package diagnosis names what is wrong with an engine or a GPU. It is a pure function of their histories, and of the findings before.
package diagnosis

import (
	"cmp"
	"slices"
	"time"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/internal/naming"
)

// These are the defaults of the alerts, in mixin/config.libsonnet.
const (
	KVCacheFullRatio   = 0.9
	failureRatio       = 0.05
	severeFailureRatio = 0.25
	fewestFailures     = 3
	throttledRatio     = 0.5
	objectiveRatio     = 0.99
	// missRatio and severeMissRatio are the slow and the fast burn.
	missRatio       = 6 * (1 - objectiveRatio)
	severeMissRatio = 14.4 * (1 - objectiveRatio)
	fewestRestarts  = 3
	restartWindow   = time.Hour
)

var deploymentLabels = []model.LabelName{"cluster", "cluster_name", naming.NamespaceLabel}

// Finding is one thing that is wrong.
type Finding struct {
	Code Code `json:"code"`
	// Severity is Critical or Warning.
	Severity Health `json:"severity"`
	// Evidence says what was seen, and for how long.
	Evidence string `json:"evidence"`
	Advice   string `json:"advice"`
	// Since is when the trouble began, as far as the scrapes show. It is zero for a GPU that no target holds, if its source gives no time.
	Since time.Time `json:"since,omitzero"`

	// seenAt is the last scrape that showed it, with seenEvidence.
	seenAt       time.Time
	seenEvidence string
}

// Code is a kind of finding.
type Code string

// The kinds of findings.
const (
	Down            Code = "down"
	NothingMapped   Code = "nothing_mapped"
	Restarted       Code = "restarted"
	NoProgress      Code = "no_progress"
	Failing         Code = "failing"
	SlotLimited     Code = "slot_limited"
	KVCacheLimited  Code = "kv_cache_limited"
	Queueing        Code = "queueing"
	PrefillBound    Code = "prefill_bound"
	Imbalanced      Code = "imbalanced"
	Slower          Code = "slower"
	CPUOffload      Code = "cpu_offload"
	GPUThrottled    Code = "gpu_throttled"
	GPUFault        Code = "gpu_fault"
	CrashLoop       Code = "crash_loop"
	CPUOnly         Code = "cpu_only"
	SlowDecoding    Code = "slow_decoding"
	ObjectiveMissed Code = "objective_missed"
)

// codes are in the order that findings of one severity are shown in: a cause before what follows from it.
var codes = []Code{
	Down, NothingMapped, NoProgress, GPUFault, Failing, CrashLoop, Restarted, CPUOnly, CPUOffload, GPUThrottled,
	KVCacheLimited, SlotLimited, PrefillBound, Queueing, Imbalanced, SlowDecoding, Slower, ObjectiveMissed,
}

var labels = map[Code]string{
	NothingMapped: "unmapped", NoProgress: "stalled", SlotLimited: "slots full", KVCacheLimited: "KV full", PrefillBound: "prefill",
	CPUOffload: "offloaded", GPUThrottled: "throttled", GPUFault: "GPU fault", CrashLoop: "crash loop", CPUOnly: "CPU only",
	SlowDecoding: "slow", ObjectiveMissed: "SLO missed",
}

// Label fits in a narrow column.
func (c Code) Label() string { return cmp.Or(labels[c], string(c)) }

// Health sums up a target.
type Health string

// The kinds of health.
const (
	Critical Health = "critical"
	Warning  Health = "warning"
	// Unknown is for a target that shows too little to judge, or has not been watched long enough.
	Unknown Health = "unknown"
	Healthy Health = "healthy"
	Asleep  Health = "asleep"
)

// Healths are in the order that they are shown in.
var Healths = []Health{Critical, Warning, Unknown, Healthy, Asleep}

// Compare puts the worse first.
func (h Health) Compare(other Health) int {
	return slices.Index(Healths, h) - slices.Index(Healths, other)
}
