package page

import (
	"cmp"
	"strings"

	"github.com/prometheus/common/model"
)

// declaration is what the comments say about a family. The first HELP and the first TYPE win.
type declaration struct {
	help string
	kind Type
}

// declarations are read before the samples, because a TYPE line may follow them.
type declarations struct {
	byName map[string]declaration
	// underscored has the names that hold a colon, under the spelling that Python's
	// OpenMetrics writer gives their samples but not their TYPE lines.
	underscored map[string]string
	// bucketed has the names whose _bucket samples carry le, which are histograms even with no TYPE line.
	bucketed map[string]bool
}

// lineKind is which of its series' numbers a sample line holds.
type lineKind uint8

const (
	valueLine lineKind = iota
	sumLine
	countLine
	pointLine
)

// destination is where the samples of one name belong.
type destination struct {
	family string
	declaration
	line lineKind
}

func readDeclarations(text string, maxSamples int) (d *declarations, samples int, err error) {
	d = &declarations{map[string]declaration{}, map[string]string{}, map[string]bool{}}
	for line := range lines(text) {
		if line.accept('#') {
			d.readComment(line)
		} else {
			samples++
			d.noteBucket(line)
		}
		if samples > maxSamples {
			return nil, 0, ErrTooManySamples
		}
		if max(len(d.byName), len(d.bucketed)) > maxFamilies {
			return nil, 0, ErrTooManyFamilies
		}
	}
	return d, samples, nil
}

func (d *declarations) readComment(line cursor) {
	keyword := line.word()
	if keyword != "HELP" && keyword != "TYPE" {
		return
	}
	name := line.name()
	line.skipBlanks()
	rest := strings.TrimSuffix(string(line), "\r")
	known := d.byName[name]
	if keyword == "HELP" {
		known.help = cmp.Or(known.help, strings.ToValidUTF8(unescape(rest), "\uFFFD"))
	} else {
		known.kind = cmp.Or(known.kind, typeNamed(rest))
	}
	d.byName[name] = known
	if strings.Contains(name, ":") {
		d.underscored[strings.ReplaceAll(name, ":", "_")] = name
	}
}

func typeNamed(word string) Type {
	switch kind := Type(strings.ToLower(strings.TrimSpace(word))); kind {
	case Counter, Gauge, Histogram, Summary:
		return kind
	case "info", "stateset":
		return Gauge
	default:
		return Untyped
	}
}

func (d *declarations) noteBucket(line cursor) {
	start := line
	if base, isBucket := strings.CutSuffix(start.name(), "_bucket"); isBucket && !d.bucketed[base] {
		if _, labels, _ := line.series(nil); labels.Get(model.BucketLabel) != "" {
			d.bucketed[base] = true
		}
	}
}

func (d *declarations) find(name string) declaration {
	found, exact := d.byName[name]
	if spelling, other := d.underscored[name]; !exact && other {
		found = d.byName[spelling]
	}
	found.kind = cmp.Or(found.kind, Untyped)
	return found
}

func (d *declarations) destinationOf(name string) destination {
	own := d.find(name)
	if own.kind == Summary {
		return destination{name, own, pointLine}
	}
	cut := strings.LastIndexByte(name, '_')
	if own.kind != Untyped || cut <= 0 {
		return destination{name, own, valueLine}
	}
	base, suffix := name[:cut], name[cut:]
	parent := d.find(base)
	if parent.kind == Untyped && d.bucketed[base] {
		parent.kind = Histogram
	}
	switch {
	case suffix == "_bucket" && parent.kind == Histogram:
		return destination{base, parent, pointLine}
	case suffix == "_sum" && !parent.kind.IsScalar():
		return destination{base, parent, sumLine}
	case suffix == "_count" && !parent.kind.IsScalar():
		return destination{base, parent, countLine}
	case suffix == "_total" && parent.kind == Counter, suffix == "_info" && parent.kind == Gauge:
		return destination{name, parent, valueLine}
	default:
		return destination{name, own, valueLine}
	}
}
