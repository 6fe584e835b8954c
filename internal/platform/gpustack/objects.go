package gpustack

import (
	"encoding/json"
	"fmt"
	"strconv"
)

// These types hold only the fields we use; a null is the zero value.
// Timestamps are not parsed, because the server writes some without a zone.

// Worker is a machine that runs models.
type Worker struct {
	ID        int    `json:"id"`
	Name      string `json:"name"`
	Hostname  string `json:"hostname"`
	ClusterID int    `json:"cluster_id"`
	// Me marks the worker whose token asked.
	Me               bool   `json:"me"`
	IP               string `json:"ip"`
	AdvertiseAddress string `json:"advertise_address"`
	// Port is that of the worker's API.
	Port int `json:"port"`
	// CreatedAt is only compared, to tell a worker from a later one with its id.
	CreatedAt string       `json:"created_at"`
	Status    WorkerStatus `json:"status"`
}

// WorkerStatus is what a worker last reported of its machine.
type WorkerStatus struct {
	GPUDevices []GPUDevice `json:"gpu_devices"`
}

// GPUDevice is one of a worker's GPUs.
type GPUDevice struct {
	// Index is unique among the devices of one Type. It may be the device file's number, so it can have gaps.
	Index *int   `json:"index"`
	Type  string `json:"type"`
	UUID  string `json:"uuid"`
}

// GPUAssignment is the devices that an instance was given on one worker.
type GPUAssignment struct {
	GPUType    string `json:"gpu_type"`
	GPUIndexes []int  `json:"gpu_indexes"`
}

// Instance is one replica of a model. WorkerID and WorkerIP are its main worker's.
type Instance struct {
	ID                 int                `json:"id"`
	Name               string             `json:"name"`
	State              string             `json:"state"`
	ModelID            int                `json:"model_id"`
	ModelName          string             `json:"model_name"`
	WorkerID           int                `json:"worker_id"`
	WorkerIP           string             `json:"worker_ip"`
	Ports              []int              `json:"ports"`
	PID                int                `json:"pid"`
	RestartCount       int                `json:"restart_count"`
	DistributedServers DistributedServers `json:"distributed_servers"`
	Backend            string             `json:"backend"`
	BackendVersion     string             `json:"backend_version"`
	DetectedVersion    DetectedVersion    `json:"api_detected_backend_version"`
	GPUAssignment
	modelSource
}

// Running is the state of an instance, or of one of its followers, that serves requests.
const Running = "running"

// Incarnation differs for each process that has served an instance.
func (i Instance) Incarnation() string { return fmt.Sprintf("%d/%d/%d", i.ID, i.RestartCount, i.PID) }

// FollowerName is the name of the workload that the subordinate worker at a position runs.
func (i Instance) FollowerName(position int) string { return i.Name + "-f" + strconv.Itoa(position) }

// DistributedServers are the other workers of an instance that spans several.
type DistributedServers struct {
	SubordinateWorkers []SubordinateWorker `json:"subordinate_workers"`
}

// SubordinateWorker runs a follower: the share of an instance that is not on its main worker.
type SubordinateWorker struct {
	WorkerID int    `json:"worker_id"`
	WorkerIP string `json:"worker_ip"`
	State    string `json:"state"`
	PID      int    `json:"pid"`
	GPUAssignment
}

// modelSource has the fields that the server requires in every write to an instance.
type modelSource struct {
	Source            string `json:"source"`
	HuggingFaceRepoID string `json:"huggingface_repo_id,omitempty"`
	ModelScopeModelID string `json:"model_scope_model_id,omitempty"`
	LocalPath         string `json:"local_path,omitempty"`
}

// DetectedVersion is the version of its engine that is stored with an instance.
type DetectedVersion struct {
	// Supported tells null from absent: GPUStack 2.0 has no such field.
	Supported bool
	Text      string
}

// UnmarshalJSON implements json.Unmarshaler.
func (v *DetectedVersion) UnmarshalJSON(data []byte) error {
	v.Supported = true
	return json.Unmarshal(data, &v.Text)
}

// Benchmark is a load test. Its workload bears its name.
type Benchmark struct {
	ID       int    `json:"id"`
	Name     string `json:"name"`
	State    string `json:"state"`
	WorkerID int    `json:"worker_id"`
}

func (w Worker) idAndName() (int, string)    { return w.ID, w.Name }
func (i Instance) idAndName() (int, string)  { return i.ID, i.Name }
func (b Benchmark) idAndName() (int, string) { return b.ID, b.Name }
