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
		"metrics.md": familyTable(set) + gpuFamilyTable(set), "migration.md": migrationTable(set),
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
