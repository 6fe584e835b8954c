package mapping

import (
	"cmp"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
	"github.com/inference-exporter/inference_exporter/mapping/version"
)

const serverLayer = "GPUStack server"

// gpustackConfig is a layer in GPUStack's format.
type gpustackConfig struct {
	// families are under their names as written.
	families []familyEdit
	// rules has each runtime's ranges in document order, and then its "*".
	rules []gpustackRule
}

type gpustackRule struct {
	*rule
	runtime, family string
}

// Replace reads the GPUStack server's config as a layer in which only its rules choose sources.
func Replace(current []byte) (*Layer, error) {
	config, err := parseServer(serverLayer, current)
	return &Layer{serverLayer + " (replace)", func(s *Set) error {
		for _, runtime := range s.runtimes {
			clear(runtime.rules)
		}
		return config.applyAsFile(s)
	}}, err
}

// Overlay reads the GPUStack server's config as a layer that holds only what its operator
// changed against the server's defaults, and the families and runtimes that earlier layers lack.
func Overlay(current, defaults []byte) (*Layer, error) {
	config, err := parseServer(serverLayer, current)
	if err != nil {
		return nil, err
	}
	shipped, err := parseServer(serverLayer+"'s defaults", defaults)
	return &Layer{serverLayer + " (overlay)", func(s *Set) error { return config.applyOver(shipped, s) }}, err
}

func parseServer(name string, data []byte) (*gpustackConfig, error) {
	root, err := yamlfile.Parse(name, data)
	if err != nil {
		return nil, err
	}
	if !root.Key("gpustack_metrics").IsMapping() || !root.Key("runtime_mapping").IsMapping() {
		return nil, root.Errorf("expected gpustack_metrics and runtime_mapping")
	}
	config, err := parseGPUStack(root)
	if err != nil {
		return nil, err
	}
	// The server accepts a rule for an undeclared family, and its workers ignore it.
	config.rules = slices.DeleteFunc(config.rules, func(r gpustackRule) bool { return config.declaration(r.family) == nil })
	return config, nil
}

func parseGPUStack(root yamlfile.Node) (*gpustackConfig, error) {
	var spec struct {
		Metrics  yamlfile.Node `yaml:"gpustack_metrics"`
		Runtimes yamlfile.Node `yaml:"runtime_mapping"`
	}
	if err := root.Decode(&spec); err != nil {
		return nil, err
	}
	config := &gpustackConfig{}
	return config, cmp.Or(spec.Metrics.EachEntry(config.parseFamily), spec.Runtimes.EachEntry(config.parseRanges))
}

func (c *gpustackConfig) parseFamily(name, keys yamlfile.Node) error {
	var declared struct {
		Type        string `yaml:"type"`
		Description string `yaml:"description"`
	}
	err := keys.Decode(&declared)
	edit := familyEdit{at: name, name: name.Text(), Type: declared.Type, Help: declared.Description}
	err = cmp.Or(err, edit.check(keys))
	c.families = append(c.families, edit)
	return err
}

func (c *gpustackConfig) parseRanges(runtime, ranges yamlfile.Node) error {
	blocks, err := ranges.Entries()
	if err := cmp.Or(checkName(runtime), err); err != nil {
		return err
	}
	if i := slices.IndexFunc(blocks, func(block yamlfile.Entry) bool { return block.Key.Text() == "*" }); i >= 0 {
		blocks = slices.Concat(blocks[:i], blocks[i+1:], blocks[i:i+1])
	}
	claims := map[string][]*version.Range{}
	for _, block := range blocks {
		versions := parseGPUStackRange(block.Key.Text())
		entries, err := block.Value.Entries()
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if len(c.rules) == maxGPUStackRules {
				return entry.Key.Errorf("more rules than the limit of %d", maxGPUStackRules)
			}
			source, err := parseOperand(opFrom, entry.Key)
			var family string
			if err := cmp.Or(err, entry.Value.Decode(&family)); err != nil {
				return err
			}
			r := &rule{at: entry.Value, operands: []operand{source}, versions: versions, scale: 1}
			r.shadowedBy = slices.Clip(claims[r.source()])
			if versions != nil {
				claims[r.source()] = append(claims[r.source()], versions)
			}
			c.rules = append(c.rules, gpustackRule{r, runtime.Text(), family})
		}
	}
	return nil
}

// parseGPUStackRange returns nil for "*", which holds even where no version is known.
func parseGPUStackRange(key string) *version.Range {
	if key == "*" {
		return nil
	}
	if versions, err := version.ParseRange(key); err == nil {
		return versions
	}
	return &version.Range{Text: key}
}

func (c *gpustackConfig) declaration(name string) *familyEdit {
	if i := slices.IndexFunc(c.families, func(edit familyEdit) bool { return edit.name == name }); i >= 0 {
		return &c.families[i]
	}
	return nil
}

func (s *Set) gpustackFamily(name string) *family {
	return s.family(strings.TrimPrefix(name, DefaultPrefix))
}

func (s *Set) declareGPUStack(edit familyEdit) error {
	earlier := s.gpustackFamily(edit.name)
	var prefixed bool
	edit.name, prefixed = strings.CutPrefix(edit.name, DefaultPrefix)
	f, err := s.editFamily(edit)
	if err == nil && f != earlier {
		f.unprefixed = !prefixed
	}
	return err
}

// applyAsFile replaces the rules of each runtime and family that the config names.
func (c *gpustackConfig) applyAsFile(s *Set) error {
	for _, edit := range c.families {
		if err := s.declareGPUStack(edit); err != nil {
			return err
		}
	}
	for _, r := range c.rules {
		f := s.gpustackFamily(r.family)
		if f == nil {
			return r.at.Errorf("%q is not a declared family; add it under gpustack_metrics", r.family)
		}
		delete(s.declareRuntime(r.runtime).rules, f.key)
	}
	s.prependRules(c.rules)
	return nil
}

func (s *Set) prependRules(rules []gpustackRule) {
	for _, r := range slices.Backward(rules) {
		byFamily, key := s.declareRuntime(r.runtime).rules, s.gpustackFamily(r.family).key
		byFamily[key] = slices.Concat([]*rule{r.rule}, byFamily[key])
	}
}
