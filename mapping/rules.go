package mapping

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/selector"
	"github.com/inference-exporter/inference_exporter/mapping/version"
)

// ruleSpec is a rule that is more than a selector.
type ruleSpec struct {
	From         yamlfile.Node       `yaml:"from"`
	Versions     yamlfile.Node       `yaml:"versions"`
	Unless       []selector.Selector `yaml:"unless"`
	NotOn        yamlfile.Node       `yaml:"not_on"`
	OnlyWhile    []condition         `yaml:"only_while"`
	NotWhile     []condition         `yaml:"not_while"`
	Adds         bool                `yaml:"adds"`
	Scale        float64             `yaml:"scale"`
	Plus         yamlfile.Node       `yaml:"plus"`
	Minus        yamlfile.Node       `yaml:"minus"`
	Times        yamlfile.Node       `yaml:"times"`
	DividedBy    yamlfile.Node       `yaml:"divided_by"`
	SubtractFrom *float64            `yaml:"subtract_from"`
	Requires     yamlfile.Node       `yaml:"requires"`
	AnyBit       int64               `yaml:"any_bit"`
	Below        *float64            `yaml:"below"`
	Shards       string              `yaml:"shards"`
	SetLabels    model.LabelSet      `yaml:"set_labels"`
	MapLabels    yamlfile.Node       `yaml:"map_labels"`
	Labels       labelMeanings       `yaml:"labels"`
	Note         string              `yaml:"note"`
}

func parseRule(at yamlfile.Node) (*rule, error) {
	if !at.IsMapping() {
		source, err := parseOperand(opFrom, at)
		return &rule{at: at.Position(), operands: []operand{source}, scale: 1}, err
	}
	spec := ruleSpec{Scale: 1}
	if err := cmp.Or(at.Decode(&spec), checkLabelMeanings(at.Key("labels"))); err != nil {
		return nil, err
	}
	r := &rule{
		at: at.Position(), unless: spec.Unless, scale: spec.Scale, subtractFrom: spec.SubtractFrom, anyBit: spec.AnyBit, below: spec.Below,
		shards: shardUse(strings.ToLower(spec.Shards)), labels: spec.Labels, note: oneLine(spec.Note), setLabels: page.LabelsOf(spec.SetLabels),
		onlyWhile: spec.OnlyWhile, notWhile: spec.NotWhile, adds: spec.Adds,
	}
	switch {
	case len(spec.From.Items()) != 1:
		return nil, at.Errorf("a rule needs the key from, with one source; to add up several sources, write {sum: [a, b]}")
	case r.scale <= 0 || !isFinite(r.scale):
		return nil, at.Key("scale").Errorf("must be a finite number greater than 0")
	case r.anyBit != 0 && r.below != nil:
		return nil, at.Errorf("give any_bit or below, not both")
	case r.shards != "" && r.shards != eachShard && r.shards != allShards:
		return nil, at.Key("shards").Errorf("%q is neither each nor all", spec.Shards)
	}
	for _, op := range []operator{opFrom, opPlus, opMinus, opTimes, opRequires, opDividedBy} {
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
	}
	var err error
	if r.versions, err = parseVersions(spec.Versions); err != nil {
		return nil, err
	}
	if r.notOn, err = parseEach(spec.NotOn, parseRole); err != nil {
		return nil, err
	}
	r.mapLabels, err = parseLabelMaps(spec.MapLabels)
	return r, err
}

func parseRole(at yamlfile.Node) (string, error) {
	if role := naming.Role(at.Text()); role != "" {
		return role, nil
	}
	return "", at.Errorf("expected frontend, prefill or decode")
}

func parseVersions(at yamlfile.Node) (*version.Range, error) {
	var text string
	if err := at.Decode(&text); err != nil || !at.Present() {
		return nil, err
	}
	versions, err := version.ParseRange(text)
	return versions, at.Wrap(err)
}

func parseOperand(op operator, at yamlfile.Node) (operand, error) {
	var sum struct {
		Sum []selector.Selector `yaml:"sum"`
	}
	var one struct {
		Label  string            `yaml:"label"`
		Of     selector.Selector `yaml:"of"`
		Count  bool              `yaml:"count"`
		Latest bool              `yaml:"latest"`
	}
	var bucket struct {
		Bound *float64           `yaml:"le"`
		Of    *selector.Selector `yaml:"of"`
	}
	var err error
	switch {
	case !at.IsMapping():
		err = at.Decode(&one.Of)
	case at.Key("sum").Present():
		err = at.Decode(&sum)
	case at.Key("le").Present():
		if err = at.Decode(&bucket); bucket.Of != nil && bucket.Bound != nil {
			one.Of = *bucket.Of
		}
	default:
		err = cmp.Or(at.Decode(&one), checkLabelName(at.Key("label")))
	}
	if err != nil {
		return operand{}, err
	}
	parsed := operand{operator: op, selectors: sum.Sum, label: one.Label, countsItems: one.Count, latest: one.Latest, bound: bucket.Bound}
	if len(parsed.selectors) == 0 {
		parsed.selectors = []selector.Selector{one.Of}
	}
	for _, s := range parsed.selectors {
		if s.Name == "" {
			return operand{}, at.Errorf("expected a selector, {label: NAME, of: SELECTOR}, {le: BOUND, of: SELECTOR} or {sum: [a, b]}")
		}
		if strings.Contains(s.Name, "*") {
			return operand{}, at.Errorf("bad selector %q: * is allowed only under detect", s.Text)
		}
	}
	return parsed, nil
}

func parseLabelMaps(at yamlfile.Node) (map[string]labelMap, error) {
	labelMaps := map[string]labelMap{}
	return labelMaps, at.EachEntry(func(name, value yamlfile.Node) (err error) {
		m := labelMap{from: name.Text()}
		if value.IsMapping() {
			err = value.Decode(&m.values)
		} else {
			m.from, err = value.Text(), checkLabelName(value)
		}
		labelMaps[name.Text()] = m
		return err
	})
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
	source, others := r.operands[0], r.operands[1:]
	if f.kind == page.Histogram && len(others) == 1 && others[0].operator == opMinus && others[0].bound != nil {
		others = nil
	}
	computes := len(others) > 0 || source.label != "" || source.bound != nil || len(source.selectors) > 1 ||
		r.subtractFrom != nil || r.anyBit != 0 || r.below != nil || r.adds
	if computes && f.kind == page.Histogram {
		return r.at.Errorf("%s is a histogram, so its rule takes one selector and no arithmetic except scale and a minus that has le", f.key)
	}
	if (computes || r.scale != 1 || len(given) > 0) && f.passesThrough() {
		return r.at.Errorf("%s passes through as it is, so it takes only a selector", f.key)
	}
	return nil
}
