package mapping

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/internal/exposition"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
)

func parseRules(at yamlfile.Node) ([]*rule, error) {
	var rules []*rule
	for _, item := range at.Items() {
		r, err := parseRule(item)
		if err != nil {
			return nil, err
		}
		rules = append(rules, r)
	}
	return rules, nil
}

func parseRule(at yamlfile.Node) (*rule, error) {
	if !at.IsMapping() {
		source, err := parseOperand(opFrom, at)
		return &rule{at: at, operands: []operand{source}, scale: 1}, err
	}
	spec := struct {
		From      yamlfile.Node  `yaml:"from"`
		Versions  yamlfile.Node  `yaml:"versions"`
		Scale     float64        `yaml:"scale"`
		Plus      yamlfile.Node  `yaml:"plus"`
		Minus     yamlfile.Node  `yaml:"minus"`
		Times     yamlfile.Node  `yaml:"times"`
		DividedBy yamlfile.Node  `yaml:"divided_by"`
		SetLabels model.LabelSet `yaml:"set_labels"`
		MapLabels yamlfile.Node  `yaml:"map_labels"`
		Labels    labelRoles     `yaml:"labels"`
		Note      string         `yaml:"note"`
	}{Scale: 1}
	if err := cmp.Or(at.Decode(&spec), checkLabelRoles(at.Key("labels"))); err != nil {
		return nil, err
	}
	if len(spec.From.Items()) != 1 {
		return nil, at.Errorf("a rule needs from, with one source")
	}
	if spec.Scale <= 0 || !isFinite(spec.Scale) {
		return nil, at.Key("scale").Errorf("must be a finite number greater than 0")
	}
	r := &rule{at: at, scale: spec.Scale, labels: spec.Labels, note: strings.TrimSpace(spec.Note)}
	for _, op := range []operator{opFrom, opPlus, opMinus, opTimes, opDividedBy} {
		for _, item := range at.Key(string(op)).Items() {
			parsed, err := parseOperand(op, item)
			if err != nil {
				return nil, err
			}
			r.operands = append(r.operands, parsed)
		}
	}
	for name, value := range spec.SetLabels {
		if !value.IsValid() {
			return nil, at.Key("set_labels").Errorf("the value of %s is not UTF-8 text", name)
		}
		r.setLabels = r.setLabels.With(string(name), string(value))
	}
	var err error
	if spec.Versions.Present() {
		var text string
		if err := spec.Versions.Decode(&text); err != nil {
			return nil, err
		}
		if r.versions, err = parseRange(text); err != nil {
			return nil, spec.Versions.Errorf("%w", err)
		}
	}
	r.mapLabels, err = parseLabelMaps(spec.MapLabels)
	return r, err
}

func parseOperand(op operator, at yamlfile.Node) (operand, error) {
	var spec struct {
		Label string   `yaml:"label"`
		Of    selector `yaml:"of"`
	}
	var err error
	if at.IsMapping() {
		err = cmp.Or(at.Decode(&spec), checkLabelName(at.Key("label")))
	} else {
		err = at.Decode(&spec.Of)
	}
	switch {
	case err != nil:
		return operand{}, err
	case spec.Of.name == "":
		return operand{}, at.Errorf("expected a selector, or label and of")
	case strings.Contains(spec.Of.name, "*"):
		return operand{}, at.Errorf("bad selector %q: * is for detect only", spec.Of.text)
	}
	return operand{op, spec.Of, spec.Label}, nil
}

func parseLabelMaps(at yamlfile.Node) (map[string]labelMap, error) {
	entries, err := at.Entries()
	labelMaps := map[string]labelMap{}
	for _, entry := range entries {
		m := labelMap{from: entry.Key.Text()}
		if entry.Value.IsMapping() {
			err = cmp.Or(err, entry.Value.Decode(&m.values))
		} else {
			m.from = entry.Value.Text()
			err = cmp.Or(err, checkLabelName(entry.Value))
		}
		labelMaps[entry.Key.Text()] = m
	}
	return labelMaps, err
}

// checkFits reports a rule that cannot fill its family, which any layer may have declared.
func (r *rule) checkFits(f *family) error {
	given := slices.Sorted(maps.Keys(r.mapLabels))
	for _, label := range r.setLabels {
		given = append(given, label.Name)
	}
	for _, name := range given {
		if !slices.Contains(f.labels, name) {
			return r.at.Errorf("family %s does not declare the label %q", f.key, name)
		}
	}
	computes := len(r.operands) > 1 || r.operands[0].label != ""
	if computes && f.kind == exposition.Histogram {
		return r.at.Errorf("%s is a histogram, which takes one selector and at most a scale", f.key)
	}
	if (computes || r.scale != 1 || len(given) > 0) && f.passesThrough() {
		return r.at.Errorf("%s passes through as it is, so it takes only a selector", f.key)
	}
	return nil
}
