package filesd

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/module"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/internal/targeturl"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
)

// contents is what a good file says.
type contents struct {
	targets []collector.Target
	// invalid are the addresses that were left out, and warnings the labels.
	invalid, warnings []module.Note
}

// targetGroup is what the labels of one item say about its targets.
type targetGroup struct {
	name, runtime, version string
	scheme, path           string
	params                 url.Values
	labels                 model.LabelSet
}

// parse refuses a file that Prometheus would refuse, since that may be half written.
// From any other it leaves out only the addresses and labels that cannot be used.
func parse(path string, content []byte) (contents, error) {
	root, err := yamlfile.Parse(path, content)
	if err != nil {
		return contents{}, err
	}
	// A file is empty for a moment whenever it is rewritten in place. Go writes an empty list as null.
	if root.IsEmpty() && string(bytes.TrimSpace(content)) != "null" {
		return contents{}, root.Errorf("the file is empty or holds only comments; write [] to list no targets")
	}
	var c contents
	for _, item := range root.Items() {
		if err := c.addGroup(item); err != nil {
			return contents{}, err
		}
	}
	return c, nil
}

func (c *contents) addGroup(item yamlfile.Node) error {
	if !item.IsMapping() {
		return item.Errorf(`expected a group such as {"targets": ["host:8000"], "labels": {}}`)
	}
	var keys struct {
		Targets yamlfile.Node `yaml:"targets"`
		Labels  yamlfile.Node `yaml:"labels"`
	}
	if err := item.Decode(&keys); err != nil {
		return err
	}
	if !keys.Targets.Present() {
		c.warnings = append(c.warnings, note(item, errors.New("the group has no targets")))
	}
	group, err := c.readLabels(keys.Labels)
	if err != nil {
		return err
	}
	for _, address := range keys.Targets.Items() {
		var text string
		if err := address.Decode(&text); err != nil {
			return err
		}
		if t, err := group.target(text); err != nil {
			c.invalid = append(c.invalid, note(address, err))
		} else {
			c.targets = append(c.targets, t)
		}
	}
	return nil
}

// note names the line and the key, because a JSON file may have only one line.
func note(at yamlfile.Node, err error) module.Note {
	place := at.Place()
	return module.Note{Name: place, Reason: strings.TrimPrefix(at.Errorf("%w", err).Error(), place+": ")}
}

func (c *contents) readLabels(labels yamlfile.Node) (targetGroup, error) {
	group := targetGroup{params: url.Values{}, labels: model.LabelSet{}}
	err := labels.EachEntry(func(name, value yamlfile.Node) error {
		if err := group.setLabel(name.Text(), value.Text()); err != nil {
			c.warnings = append(c.warnings, note(name, fmt.Errorf("a label is left out: %w", err)))
		}
		return value.Decode(new(string))
	})
	return group, err
}

func (g *targetGroup) setLabel(name, value string) error {
	switch lower, trimmed := strings.ToLower(name), strings.TrimSpace(value); {
	case lower == naming.InstanceLabel:
		if err := naming.CheckName(trimmed); trimmed != "" && err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		g.name = trimmed
	case lower == naming.RuntimeLabel:
		g.runtime = trimmed
	case lower == naming.VersionLabel:
		g.version = trimmed
	case lower == model.SchemeLabel:
		g.scheme = trimmed
	case lower == model.MetricsPathLabel:
		g.path = trimmed
	case strings.HasPrefix(lower, model.ParamLabelPrefix):
		g.params.Set(name[len(model.ParamLabelPrefix):], value)
	case strings.HasPrefix(lower, model.MetaLabelPrefix), strings.HasPrefix(lower, "__tmp"):
		// These exist only to be read by relabelling rules.
	case strings.HasPrefix(name, model.ReservedLabelPrefix):
		return fmt.Errorf("%q has no effect; only __scheme__, __metrics_path__ and __param_* do", name)
	default:
		if err := naming.CheckLabel(model.LabelName(name), model.LabelValue(value)); err != nil {
			return err
		}
		g.labels[model.LabelName(name)] = model.LabelValue(value)
	}
	return nil
}

func (g *targetGroup) target(address string) (collector.Target, error) {
	u, err := discovery.URL(g.scheme, address, g.path)
	if err != nil {
		return collector.Target{}, err
	}
	if u.RawQuery != "" && len(g.params) > 0 {
		u.RawQuery += "&"
	}
	u.RawQuery += g.params.Encode()
	name := cmp.Or(g.name, targeturl.HostPort(u))
	if err := naming.CheckName(name); err != nil {
		return collector.Target{}, err
	}
	return collector.Target{Name: name, URL: u, Labels: g.labels, Runtime: g.runtime, Version: g.version}, nil
}
