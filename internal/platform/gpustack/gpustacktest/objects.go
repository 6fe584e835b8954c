package gpustacktest

import (
	"cmp"
	"fmt"
)

// Token is a worker's token. The server goes on taking it once that worker is deleted.
func Token(workerID int) string { return fmt.Sprintf("gpustack_%s_%d", Canary, workerID) }

// Worker is a row of the workers' list.
type Worker struct {
	ID                         int
	Name, IP, AdvertiseAddress string
	Port, MetricsPort          int
	// Hostname is Name unless given.
	Hostname string
	// ClusterID is 1 unless given.
	ClusterID int
	GPUs      []GPU
}

// GPU is one of a worker's devices.
type GPU struct {
	Index int    `json:"index"`
	Type  string `json:"type"`
	UUID  string `json:"uuid"`
}

// PutWorker creates or replaces a worker.
func (s *Server) PutWorker(w Worker) {
	s.put(Workers, row{
		"id": w.ID, "name": w.Name, "cluster_id": cmp.Or(w.ClusterID, 1), "state": "ready", "me": nil,
		"hostname": cmp.Or(w.Hostname, w.Name),
		"ip":       w.IP, "advertise_address": orNull(w.AdvertiseAddress), "port": w.Port, "metrics_port": orNull(w.MetricsPort),
		"status": row{"gpu_devices": w.GPUs},
	})
}

// Instance is a row of the instances' list. What is left out is null.
type Instance struct {
	ID              int
	Name, State     string
	ModelID         int
	ModelName       string
	WorkerID        int
	WorkerIP        string
	Port            int
	RestartCount    int
	Subordinates    []Subordinate
	Backend         string
	BackendVersion  string
	DetectedVersion string
	// GPUs are indexes of devices of the type cuda.
	GPUs []int
	// Source is local_path, the default, huggingface or model_scope.
	Source string
}

// Subordinate is a further worker of an instance. What is left out is null.
type Subordinate struct {
	WorkerID        int
	WorkerIP, State string
	GPUs            []int
}

var requiredBySource = map[string]string{
	"local_path": "local_path", "huggingface": "huggingface_repo_id", "model_scope": "model_scope_model_id",
}

// PutInstance creates or replaces an instance. Its state is running unless given.
func (s *Server) PutInstance(i Instance) {
	source := cmp.Or(i.Source, "local_path")
	r := row{
		"id": i.ID, "name": i.Name, "state": cmp.Or(i.State, "running"), "model_id": i.ModelID, "model_name": i.ModelName,
		"worker_id": orNull(i.WorkerID), "worker_ip": orNull(i.WorkerIP), "port": orNull(i.Port), "ports": []int{},
		"pid": nil, "restart_count": i.RestartCount, "backend_version": orNull(i.BackendVersion), "distributed_servers": nil,
		"backend": orNull(i.Backend), "source": source, "local_path": nil, "huggingface_repo_id": nil, "model_scope_model_id": nil,
		"gpu_type": "cuda", "gpu_indexes": i.GPUs,
	}
	r[requiredBySource[source]] = "models/" + i.ModelName
	if i.Port != 0 {
		r["ports"] = []int{i.Port}
	}
	if i.Subordinates != nil {
		var workers []row
		for _, w := range i.Subordinates {
			workers = append(workers, row{
				"worker_id": orNull(w.WorkerID), "worker_ip": orNull(w.WorkerIP), "state": orNull(w.State),
				"gpu_type": "cuda", "gpu_indexes": w.GPUs,
			})
		}
		r["distributed_servers"] = row{"mode": "initialize_later", "subordinate_workers": workers}
	}
	if s.release >= V21 {
		r["api_detected_backend_version"] = orNull(i.DetectedVersion)
	}
	s.put(Instances, r)
}

// Model is a row of the models' list.
type Model struct {
	ID                     int
	Name, Backend          string
	Categories, Parameters []string
	// HasNoCommand leaves out the run command, with its secret, that a model otherwise has.
	HasNoCommand bool
	Env          map[string]string
}

// PutModel creates or replaces a model.
func (s *Server) PutModel(m Model) {
	command := "serve --key " + Canary
	if m.HasNoCommand {
		command = ""
	}
	s.put(Models, row{
		"id": m.ID, "name": m.Name, "backend": orNull(m.Backend), "categories": append([]string{}, m.Categories...),
		"backend_parameters": m.Parameters, "env": m.Env, "run_command": orNull(command),
	})
}

// Benchmark is a row of the benchmarks' list.
type Benchmark struct {
	ID          int
	Name, State string
	WorkerID    int
}

// PutBenchmark creates or replaces a benchmark. Its state is running unless given.
func (s *Server) PutBenchmark(b Benchmark) {
	s.put(Benchmarks, row{"id": b.ID, "name": b.Name, "state": cmp.Or(b.State, "running"), "worker_id": orNull(b.WorkerID)})
}

// Backend is a stored row of the inference backends. Ids 1 to 4 are the built-in ones.
type Backend struct {
	ID      int
	Name    string
	BuiltIn bool
	// Owner is 0 for the platform's row.
	Owner          int
	DefaultVersion string
	// Versions are the user's own.
	Versions []string
}

// ShippedVersion is in the server's image catalogue for each built-in backend. No stored row or event has it.
const ShippedVersion = "1.0.0"

// PutBackend creates or replaces a backend. Its icon makes each event longer than 64 kB.
func (s *Server) PutBackend(b Backend) {
	secrets := row{"KEY": Canary}
	versions := row{}
	for _, version := range b.Versions {
		versions[version] = row{"run_command": "serve --key " + Canary, "env": secrets, "built_in_frameworks": nil}
	}
	r := row{
		"id": b.ID, "backend_name": b.Name, "is_built_in": b.BuiltIn, "default_version": orNull(b.DefaultVersion),
		"version_configs": versions, "default_run_command": "serve --key " + Canary, "default_env": secrets,
		"icon": fmt.Sprintf("%070000d", 0),
	}
	if s.release >= V22 {
		r["owner_principal_id"] = orNull(b.Owner)
	}
	s.put(Backends, r)
}

// DefaultConfig is a small metrics config of the server's kind, with one of its faults: it counts aborts as successes.
const DefaultConfig = `{
"gpustack_metrics": {
  "gpustack:num_requests_running": {"type": "Gauge", "description": "Running."},
  "gpustack:num_requests_waiting": {"type": "Gauge", "description": "Waiting."},
  "gpustack:prompt_tokens": {"type": "Counter", "description": "Tokens read."},
  "gpustack:request_success": {"type": "Counter", "description": "Requests."}
},
"runtime_mapping": {"vLLM": {"*": {
  "vllm:num_requests_running": "gpustack:num_requests_running",
  "vllm:num_requests_waiting": "gpustack:num_requests_waiting",
  "vllm:prompt_tokens": "gpustack:prompt_tokens",
  "vllm:request_success": "gpustack:request_success"
}}}}`

// SetMetricsConfig sets the body of the MetricsConfig or DefaultMetricsConfig route.
func (s *Server) SetMetricsConfig(route, body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.configs[route] = body
}

func orNull[Value comparable](value Value) *Value {
	var zero Value
	if value == zero {
		return nil
	}
	return &value
}
