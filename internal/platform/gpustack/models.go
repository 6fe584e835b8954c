package gpustack

import (
	"context"
	"slices"
	"strconv"
)

// Model is what its instances are started from. Its parameters, environment and command may hold secrets, so keep none of them.
type Model struct {
	ID         int               `json:"id"`
	Backend    string            `json:"backend"`
	Parameters []string          `json:"backend_parameters"`
	Env        map[string]string `json:"env"`
	Categories []string          `json:"categories"`
	// RunCommand, unless it is empty, takes the place of the backend's own.
	RunCommand string `json:"run_command"`
}

// Model returns one model. From GPUStack 2.2 the error matches ErrNotFound for a model of another cluster too.
func (c *Client) Model(ctx context.Context, id int) (Model, error) {
	r := get(ModelsRoute+"/"+strconv.Itoa(id), nil)
	model, err := fetch[Model](ctx, c, r)
	if err != nil {
		return Model{}, err
	}
	if model.ID != id {
		return Model{}, r.failed(errForeignReply)
	}
	return model, nil
}

// Backend is a row of the inference backends. It has no field for environments and commands, which hold secrets.
type Backend struct {
	Name           string              `json:"backend_name"`
	BuiltIn        bool                `json:"is_built_in"`
	DefaultVersion string              `json:"default_version"`
	Versions       map[string]struct{} `json:"version_configs"`
	// Owner is 0 for the platform's row. An organisation's row may have the same name.
	Owner int `json:"owner_principal_id"`
}

// Backends returns the inference backends, with the versions that the server ships.
func (c *Client) Backends(ctx context.Context) ([]Backend, error) {
	r := get(BackendsRoute+"/all", nil)
	backends, err := fetch[[]Backend](ctx, c, r)
	if err != nil {
		return nil, err
	}
	if backends == nil || slices.ContainsFunc(backends, func(b Backend) bool { return b.Name == "" }) {
		return nil, r.failed(errForeignReply)
	}
	return backends, nil
}

// MetricsConfig returns the server's mappings as the JSON that it sent, because key order matters.
func (c *Client) MetricsConfig(ctx context.Context) ([]byte, error) {
	return c.read(ctx, get("/v2/metrics/config", nil))
}

// DefaultMetricsConfig is MetricsConfig as it was before any operator changed it.
func (c *Client) DefaultMetricsConfig(ctx context.Context) ([]byte, error) {
	return c.read(ctx, get("/v2/metrics/default-config", nil))
}
