package main

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping"
	"github.com/inference-exporter/inference_exporter/mapping/page"
	"github.com/inference-exporter/inference_exporter/mapping/sample"
)

var typesWithMethods = []reflect.Type{
	reflect.TypeFor[collector.GPUClaim](), reflect.TypeFor[config.Config](), reflect.TypeFor[mapping.Runtime](),
	reflect.TypeFor[collector.Collector](), reflect.TypeFor[collector.Snapshot](), reflect.TypeFor[collector.Status](),
	reflect.TypeFor[config.GPUs](), reflect.TypeFor[config.Scrape](), reflect.TypeFor[config.Size](), reflect.TypeFor[config.URL](),
	reflect.TypeFor[config.CleanupMode](), reflect.TypeFor[config.MappingsMode](),
	reflect.TypeFor[mapping.Set](), reflect.TypeFor[mapping.Plan](), reflect.TypeFor[mapping.Mapped](), reflect.TypeFor[mapping.JSONRoute](),
	reflect.TypeFor[page.Builder](), reflect.TypeFor[page.Labels](), reflect.TypeFor[page.Series](), reflect.TypeFor[page.Shape](),
	reflect.TypeFor[page.Type](), reflect.TypeFor[sample.Labels](), reflect.TypeFor[sample.Sample](), reflect.TypeFor[mapping.Advice](),
	reflect.TypeFor[page.Precheck](), reflect.TypeFor[collector.Answers](), reflect.TypeFor[config.User](), reflect.TypeFor[collector.Untrusted](),
}

func TestNoMethodPanicsOnZeroValues(t *testing.T) {
	for _, line := range exportedAPI(t, "config", "mapping", "mapping/page", "mapping/sample", "collector") {
		rest, isMethod := strings.CutPrefix(line, "method (*")
		if !isMethod {
			continue
		}
		receiver, rest, _ := strings.Cut(rest, ").")
		method, _, _ := strings.Cut(rest, " ")
		t.Run(receiver+"."+method, func(t *testing.T) {
			// reflect knows an alias by the name of its type.
			name := strings.NewReplacer("mapping/", "", "collector.GPUClaim", "gpu.Claim", "collector.Untrusted", "fetch.Untrusted").Replace(receiver)
			i := slices.IndexFunc(typesWithMethods, func(known reflect.Type) bool { return known.String() == name })
			if i < 0 {
				t.Fatal("add the type to typesWithMethods")
			}
			callWithZeros(t, reflect.New(typesWithMethods[i]).MethodByName(method))
		})
	}
}

func TestNoFunctionPanicsOnZeroValues(t *testing.T) {
	for name, function := range map[string]reflect.Value{
		"collector.New": reflect.ValueOf(collector.New), "config.Load": reflect.ValueOf(config.Load), "config.Parse": reflect.ValueOf(config.Parse),
		"mapping.New": reflect.ValueOf(mapping.New), "mapping.Parse": reflect.ValueOf(mapping.Parse),
		"mapping.Overlay": reflect.ValueOf(mapping.Overlay), "mapping.Replace": reflect.ValueOf(mapping.Replace),
		"page.Read": reflect.ValueOf(page.Read), "page.Take": reflect.ValueOf(page.Take),
		"page.Join": reflect.ValueOf(page.Join), "sample.Select": reflect.ValueOf(sample.Select),
	} {
		t.Run(name, func(t *testing.T) { callWithZeros(t, function) })
	}
	t.Run("zeros inside other values", func(t *testing.T) {
		_, err := mapping.New(mapping.Options{}, nil, &mapping.Layer{})
		testbed.Must(t, err)
		collector.Status{State: collector.Up}.Explain()
		sample.Select([]sample.Sample{{}}, mapping.Running)
		new(mapping.Set).Plan(&page.Shape{}, mapping.Engine{Runtime: &mapping.Runtime{}}).Explain(nil)
		if text := (config.URL{}).String(); text != "" {
			t.Errorf("an absent URL is %q", text)
		}

		var engines collector.Collector
		defer engines.Close()
		engines.SetTargets([]collector.Target{{}})
		testbed.Must(t, testbed.Gather(t, &engines).Select("inference_exporter_target_up").Is(0))
	})
}

func callWithZeros(t *testing.T, function reflect.Value) {
	defer func() {
		if cause := recover(); cause != nil {
			t.Errorf("panic: %v", cause)
		}
	}()
	var arguments []reflect.Value
	for parameter := range function.Type().Ins() {
		if parameter == reflect.TypeFor[context.Context]() {
			arguments = append(arguments, reflect.ValueOf(t.Context()))
		} else {
			arguments = append(arguments, reflect.Zero(parameter))
		}
	}
	if function.Type().IsVariadic() {
		function.CallSlice(arguments)
	} else {
		function.Call(arguments)
	}
}
