package filesd

import (
	"bytes"
	"cmp"
	"net/url"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/target"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
)

// listing is what a good file says.
type listing struct {
	targets []collector.Target
	// ignored holds the names of __ labels that may have been meant to have an effect.
	ignored map[string]bool
}

// group is what the labels of one item say about its targets.
type group struct {
	name, runtime, version string
	scheme, path           string
	params                 url.Values
	labels                 model.LabelSet
}

func parse(path string, content []byte) (listing, error) {
	root, err := yamlfile.Parse(path, content)
	if err != nil {
		return listing{}, err
	}
	// A file is empty for a moment whenever it is rewritten in place. Go writes an empty list as null.
	if root.IsEmpty() && string(bytes.TrimSpace(content)) != "null" {
		return listing{}, root.Errorf("the file is empty or holds only comments; write [] to list no targets")
	}
	l := listing{ignored: map[string]bool{}}
	for _, item := range root.Items() {
		if err := l.addItem(item); err != nil {
			return listing{}, err
		}
	}
	return l, nil
}

func (l *listing) addItem(item yamlfile.Node) error {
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
		return item.Errorf("targets is missing")
	}
	g, err := l.readLabels(keys.Labels)
	if err != nil {
		return err
	}
	for _, address := range keys.Targets.Items() {
		u, err := discovery.URL(g.scheme, address.Text(), g.path)
		if err != nil {
			return address.Errorf("%w", err)
		}
		if u.RawQuery != "" && len(g.params) > 0 {
			u.RawQuery += "&"
		}
		u.RawQuery += g.params.Encode()
		name := cmp.Or(g.name, target.HostPort(u))
		if err := target.CheckName(name); err != nil {
			return address.Errorf("%w", err)
		}
		l.targets = append(l.targets, collector.Target{Name: name, URL: u, Labels: g.labels, Runtime: g.runtime, Version: g.version})
	}
	return nil
}

func (l *listing) readLabels(labels yamlfile.Node) (group, error) {
	entries, err := labels.Entries()
	if err != nil {
		return group{}, err
	}
	g := group{params: url.Values{}, labels: model.LabelSet{}}
	settings := map[string]*string{
		"model_instance_name": &g.name, "runtime": &g.runtime, "runtime_version": &g.version,
		model.SchemeLabel: &g.scheme, model.MetricsPathLabel: &g.path,
	}
	for _, entry := range entries {
		var value string
		if err := entry.Value.Decode(&value); err != nil {
			return group{}, err
		}
		name := entry.Key.Text()
		switch lower := strings.ToLower(name); {
		case settings[lower] != nil:
			*settings[lower] = strings.TrimSpace(value)
		case strings.HasPrefix(lower, model.ParamLabelPrefix):
			g.params.Set(name[len(model.ParamLabelPrefix):], value)
		case strings.HasPrefix(lower, model.MetaLabelPrefix), strings.HasPrefix(lower, "__tmp"):
			// These exist only to be read by relabelling rules.
		case strings.HasPrefix(name, model.ReservedLabelPrefix):
			l.ignored[name] = true
		default:
			if err := target.CheckLabel(model.LabelName(name), model.LabelValue(value)); err != nil {
				return group{}, entry.Key.Errorf("%w", err)
			}
			g.labels[model.LabelName(name)] = model.LabelValue(value)
		}
	}
	return g, nil
}
