package gpustack

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
)

func instanceRoute(id int) string { return InstancesRoute + "/" + strconv.Itoa(id) }

// Instance returns one instance as it is now.
func (c *Client) Instance(ctx context.Context, id int) (Instance, error) {
	return fetch[Instance](ctx, c, get(instanceRoute(id), nil))
}

// versionUpdate is the smallest body that the server takes. It writes every key it is sent, so any other could undo a change.
type versionUpdate struct {
	Name      string `json:"name"`
	ModelName string `json:"model_name"`
	modelSource
	Version string `json:"api_detected_backend_version"`
}

// StoreVersion sets an instance's detected version. The keys that the server requires are written too,
// so the instance must have been fetched just before.
func (c *Client) StoreVersion(ctx context.Context, instance Instance, version string) error {
	body, err := json.Marshal(versionUpdate{instance.Name, instance.ModelName, instance.required(), version})
	if err != nil {
		return err
	}
	_, err = c.read(ctx, request{method: http.MethodPut, route: instanceRoute(instance.ID), body: body})
	return err
}

// required leaves out the fields of other sources, which a row may have too.
func (s modelSource) required() modelSource {
	switch s.Source {
	case "huggingface":
		return modelSource{Source: s.Source, HuggingFaceRepoID: s.HuggingFaceRepoID}
	case "model_scope":
		return modelSource{Source: s.Source, ModelScopeModelID: s.ModelScopeModelID}
	default:
		return modelSource{Source: s.Source, LocalPath: s.LocalPath}
	}
}
