package config_test

import (
	"strings"
	"testing"

	"github.com/inference-exporter/inference_exporter/config"
)

func TestATargetFlagsNameIsToldFromItsURL(t *testing.T) {
	for text, want := range map[string]string{
		"qwen=127.0.0.1:8000":            "qwen http://127.0.0.1:8000",
		"qwen?v2=127.0.0.1:8000":         "qwen?v2 http://127.0.0.1:8000",
		"qwen3:8b?v2=https://gpu-1":      "qwen3:8b?v2 https://gpu-1",
		"qwen#2=gpu-1:8000/metrics?a=b":  "qwen#2 http://gpu-1:8000/metrics?a=b",
		"gpu-1:8000?key=value":           "gpu-1:8000 http://gpu-1:8000?key=value",
		"gpu-1/metrics?key=value":        "gpu-1:80 http://gpu-1/metrics?key=value",
		"proxy:80/metrics?to=gpu-1:8000": "proxy:80 http://proxy:80/metrics?to=gpu-1:8000",
		"http://proxy?to=gpu-1:8000":     "proxy:80 http://proxy?to=gpu-1:8000",
		"serving/qwen?v2=gpu-1:8000":     "--target number 1: this could be read as NAME=URL or as a URL with a query",
		"tp=2=gpu-1:8000":                `--target number 1: a name in --target cannot contain "="`,
	} {
		var got string
		if c, err := config.Load("", config.Flags{Targets: []string{text}}); err != nil {
			got, _, _ = strings.Cut(err.Error(), ";")
		} else {
			got = c.Targets[0].Name + " " + c.Targets[0].URL.String()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestALimitOnTheCommandLineIsOnlyForTheTargetsThere(t *testing.T) {
	c, err := config.Parse("c.yml", []byte("targets: [{url: a:1}]"), config.Flags{Targets: []string{"b:1"}, MaxRunningRequests: 8})
	if err != nil || c.Targets[0].MaxRunningRequests != 0 || c.Targets[1].MaxRunningRequests != 8 {
		t.Errorf("got %+v, %v", c, err)
	}
	if _, err := config.Load("", config.Flags{MaxRunningRequests: 8, Discover: true}); err == nil || !strings.Contains(err.Error(), "given with --target") {
		t.Errorf("with no --target, got %v", err)
	}
}
