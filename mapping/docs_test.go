package mapping

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
)

func TestGeneratedDocsAreCurrent(t *testing.T) {
	const start, end = "<!-- generated from mappings.yaml by make generate -->\n", "<!-- end generated -->\n"
	set := withBuiltIn(t)
	for page, generated := range map[string]string{
		"metrics.md": familyTable(set) + gpuFamilyTable(set), "runtimes.md": runtimeNotes(set), "migration.md": migrationTable(set),
	} {
		t.Run(page, func(t *testing.T) {
			path := "../docs/" + page
			before, rest, _ := strings.Cut(testbed.ReadFile(t, path), start)
			_, after, marked := strings.Cut(rest, end)
			if !marked {
				t.Fatalf("it lacks %q or %q", start, end)
			}
			testbed.Golden(t, path, before+start+"\n"+generated+"\n"+end+after)
		})
	}
}

func runtimesByName(runtimes []*Runtime) []*Runtime {
	return slices.SortedFunc(slices.Values(runtimes), func(a, b *Runtime) int {
		return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name))
	})
}

func familyTable(set *Set) string {
	table := "| Family | Type | Meaning | Runtimes |\n|---|---|---|---|\n"
	for _, f := range set.families {
		name := "`" + f.served.Name + "`"
		if f.labels != nil {
			name += "<br>`{" + strings.Join(f.labels, ", ") + "}`"
		}
		var runtimes []string
		for _, runtime := range runtimesByName(set.runtimes) {
			switch rules := servedRules(runtime, f); {
			case slices.ContainsFunc(rules, func(r *rule) bool { return r.note != "" }):
				runtimes = append(runtimes, runtime.Name+"†")
			case len(rules) > 0:
				runtimes = append(runtimes, runtime.Name)
			}
		}
		if forwardings[f.key] != nil {
			runtimes = append(runtimes, "any server that [passes requests on](#counting-once)")
		}
		if runtimes == nil {
			runtimes = []string{"Computed"}
		}
		table += fmt.Sprintf("| %s | %s | %s | %s |\n", name, f.kind, f.help, strings.Join(runtimes, ", "))
	}
	return table
}

// servedRules leaves out those whose numbers a runtime that is always a frontend gives up.
func servedRules(runtime *Runtime, f *family) []*rule {
	if new(planner).whyNotOwn(f, seriesID{role: runtime.Labels.FixedRole}) != "" {
		return nil
	}
	return runtime.rules[f.key]
}

func runtimeNotes(set *Set) string {
	var sections []string
	for _, runtime := range runtimesByName(set.runtimes) {
		if notes := slices.Concat(runtime.Notes, ruleNotes(set, runtime)); len(notes) > 0 {
			sections = append(sections, "### "+runtime.Name+"\n\n- "+strings.Join(notes, "\n- ")+"\n")
		}
	}
	return strings.Join(sections, "\n")
}

// ruleNotes gives each note once, after the families that it is on. It names the engine's metric if that decides whether the note applies.
func ruleNotes(set *Set, runtime *Runtime) (notes []string) {
	subjects := map[string][]string{}
	for _, f := range set.families {
		rules := runtime.rules[f.key]
		for _, r := range rules {
			subject := "`" + f.served.Name + "`"
			differs := func(other *rule) bool { return other.note != r.note && other.sourceName() != r.sourceName() }
			if slices.ContainsFunc(rules, differs) && runtime.routeGiving(r.sourceName()) == nil {
				subject += " (if read from `" + r.sourceName() + "`)"
			}
			if r.note == "" || slices.Contains(subjects[r.note], subject) {
				continue
			}
			if subjects[r.note] == nil {
				notes = append(notes, r.note)
			}
			subjects[r.note] = append(subjects[r.note], subject)
		}
	}
	for i, note := range notes {
		notes[i] = strings.Join(subjects[note], ", ") + ": " + note
	}
	return notes
}

func migrationTable(set *Set) string {
	table := "| vLLM | SGLang | Unified name |\n|---|---|---|\n"
	for _, f := range set.families {
		vllm, sglang := namesOnPage(set.Runtime("vLLM"), f), namesOnPage(set.Runtime("SGLang"), f)
		if vllm != "" || sglang != "" {
			table += fmt.Sprintf("| %s | %s | `%s` |\n", vllm, sglang, f.served.Name)
		}
	}
	return table
}

// namesOnPage lists the engine's families that a unified one takes or adds up.
func namesOnPage(runtime *Runtime, f *family) string {
	var names []string
	for _, r := range runtime.rules[f.key] {
		for _, o := range r.operands {
			for _, s := range o.selectors {
				name := "`" + s.Name + "`"
				if o.operator != opTimes && runtime.routeGiving(s.Name) == nil && !slices.Contains(names, name) {
					names = append(names, name)
				}
			}
		}
	}
	return strings.Join(names, "<br>")
}
