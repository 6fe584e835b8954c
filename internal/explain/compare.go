package explain

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/inference-exporter/inference_exporter/mapping"
)

// Comparison is what differs from one page to another.
type Comparison struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Unified is what dashboards and alerts see.
	Unified Changes `json:"unified"`
	// Engine is what /metrics/raw and other scrapers of the engine see.
	Engine Changes `json:"engine"`
}

// Changes are the differences in one kind of family.
type Changes struct {
	Lost    []Change `json:"lost"`
	Gained  []Change `json:"gained"`
	Changed []Change `json:"changed"`
}

// Change is one difference.
type Change struct {
	Family string `json:"family"`
	Detail string `json:"detail"`
}

func noChanges() Changes { return Changes{[]Change{}, []Change{}, []Change{}} }

// Compare takes reports made with the same mappings.
func Compare(before, after Report) Comparison {
	return Comparison{
		From: before.Source + ": " + before.Heading(), To: after.Source + ": " + after.Heading(),
		Unified: compareUnified(before, after), Engine: compareEngine(before.EngineFamilies, after.EngineFamilies),
	}
}

func compareUnified(before, after Report) Changes {
	c := noChanges()
	for i, now := range after.Families {
		switch was := before.Families[i]; {
		case was.Absent == now.Absent && was.Absent != "":
		// The old engine did serve a family that only wanted its version told.
		case now.Absent != "" && (was.Absent == "" || was.Absent == mapping.NeedsVersion):
			c.Lost = append(c.Lost, Change{now.Name, after.Why(now)})
		case now.Absent != "", was.Absent == mapping.NeedsVersion:
		case was.Absent != "":
			c.Gained = append(c.Gained, Change{now.Name, "from " + now.Series[0].Rule})
		default:
			if from, to := was.Series[0].Rule, now.Series[0].Rule; from != to {
				c.Changed = append(c.Changed, Change{now.Name, fmt.Sprintf("source: %s -> %s", from, to)})
			}
			c.compareBounds(now.Name, was.Series[0].Bounds, now.Series[0].Bounds)
		}
	}
	return c
}

func compareEngine(before, after []mapping.EngineFamily) Changes {
	c := noChanges()
	remaining := map[string]mapping.EngineFamily{}
	for _, f := range before {
		remaining[f.Name] = f
	}
	for _, now := range after {
		switch was, existed := remaining[now.Name]; {
		case !existed:
			c.Gained = append(c.Gained, Change{now.Name, now.Type})
		case was.Type != now.Type:
			c.Changed = append(c.Changed, Change{now.Name, fmt.Sprintf("type: %s -> %s", was.Type, now.Type)})
		default:
			c.compareBounds(now.Name, was.Bounds, now.Bounds)
		}
		delete(remaining, now.Name)
	}
	for _, f := range before {
		if _, lost := remaining[f.Name]; lost {
			c.Lost = append(c.Lost, Change{f.Name, f.Type})
		}
	}
	return c
}

func (c *Changes) compareBounds(family string, before, after []float64) {
	if !slices.Equal(before, after) {
		c.Changed = append(c.Changed, Change{family, fmt.Sprintf("buckets: removed %s; added %s", onlyIn(before, after), onlyIn(after, before))})
	}
}

func onlyIn(bounds, others []float64) string {
	var texts []string
	for _, bound := range bounds {
		if _, shared := slices.BinarySearch(others, bound); !shared {
			texts = append(texts, fmt.Sprintf("%.6g", bound))
		}
	}
	if texts == nil {
		return "none"
	}
	return strings.Join(texts, " ")
}

// WriteText writes the comparison for a terminal.
func (c Comparison) WriteText(out io.Writer) error {
	var text lines
	text.add("From %s", c.From)
	text.add("To   %s", c.To)
	c.Unified.write(&text, "Unified families")
	c.Engine.write(&text, "The engine's own families")
	_, err := io.WriteString(out, text.String())
	return err
}

func (c Changes) write(text *lines, kind string) {
	list := func(what string, changes []Change) {
		text.section(kind+" "+what, len(changes))
		for _, change := range changes {
			text.add("  %s  %s", change.Family, change.Detail)
		}
	}
	list("lost", c.Lost)
	list("gained", c.Gained)
	list("changed", c.Changed)
}
