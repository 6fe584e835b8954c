package gpustack

import "encoding/json"

// These types hold only the fields we use; a null is the zero value.
// Timestamps are not parsed, because the server writes some without a zone.

// Worker is a machine that runs models.
type Worker struct {
	ID        int    `json:"id"`
	Name      string `json:"name"`
	ClusterID int    `json:"cluster_id"`
	// Me marks the worker whose token asked.
	Me               bool   `json:"me"`
	IP               string `json:"ip"`
	AdvertiseAddress string `json:"advertise_address"`
	// Port is that of the worker's API.
	Port int `json:"port"`
	// CreatedAt is only compared, to tell a worker from a later one with its id.
	CreatedAt string `json:"created_at"`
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
	DetectedVersion    detectedVersion    `json:"api_detected_backend_version"`
	modelSource
}

// DistributedServers are the other workers of an instance that spans several.
type DistributedServers struct {
	// SubordinateWorkers are in order: the one at position i runs the workload <name>-f<i>.
	SubordinateWorkers []SubordinateWorker `json:"subordinate_workers"`
}

// SubordinateWorker runs a part of an instance.
type SubordinateWorker struct {
	WorkerID int    `json:"worker_id"`
	WorkerIP string `json:"worker_ip"`
}

// modelSource has the fields that the server requires in every write to an instance.
type modelSource struct {
	Source            string `json:"source"`
	HuggingFaceRepoID string `json:"huggingface_repo_id,omitempty"`
	ModelScopeModelID string `json:"model_scope_model_id,omitempty"`
	LocalPath         string `json:"local_path,omitempty"`
}

// detectedVersion tells null from absent: GPUStack 2.0 has no such field.
type detectedVersion struct {
	supported bool
	text      string
}

func (v *detectedVersion) UnmarshalJSON(data []byte) error {
	v.supported = true
	return json.Unmarshal(data, &v.text)
}

// Benchmark is a load test. Its workload bears its name.
type Benchmark struct {
	ID       int    `json:"id"`
	Name     string `json:"name"`
	State    string `json:"state"`
	WorkerID int    `json:"worker_id"`
}

func (w Worker) identity() (int, string)    { return w.ID, w.Name }
func (i Instance) identity() (int, string)  { return i.ID, i.Name }
func (b Benchmark) identity() (int, string) { return b.ID, b.Name }
