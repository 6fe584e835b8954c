package config

import (
	"fmt"
	"slices"
	"testing"

	"github.com/inference-exporter/inference_exporter/internal/testbed"
	"github.com/inference-exporter/inference_exporter/mapping"
)

func TestGPUs(t *testing.T) {
	t.Setenv("HOST_IP", "10.0.0.7")
	const file = "\uFEFFGPUs:\r\n  URL: ${HOST_IP}:9400\r\n  price_per_hour: {z: 3, a: 0, '*': 1.5}\r\n" +
		"targets: [{url: 'a:1', gpus: [0, '1', 0/13, GPU-5F3C0000-0000-0000-0000-000000000000]}, {url: 'b:1', gpus: 2}]\r\n"
	c, err := Parse("c.yml", []byte(file), Flags{})
	testbed.Must(t, err)
	if c.GPUs.URL.String() != "http://10.0.0.7:9400" || !slices.Equal(c.GPUs.Prices, []mapping.Price{{Model: "z", PerHour: 3}, {Model: "a", PerHour: 0}, {Model: "*", PerHour: 1.5}}) {
		t.Errorf("the section is %+v", c.GPUs)
	}
	if len(c.Targets[0].GPUs) != 4 || !slices.Equal(c.Targets[1].GPUs, []string{"2"}) {
		t.Errorf("the targets are %+v", c.Targets)
	}

	c, err = Parse("c.yml", []byte("gpus: {nvidia_smi: true, price_per_hour: {a: 1}}"), Flags{GPUsURL: "other:1"})
	testbed.Must(t, err)
	if c.GPUs.NvidiaSMI || c.GPUs.URL.Host != "other:1" || len(c.GPUs.Prices) != 1 {
		t.Errorf("with the flag, the section is %+v", c.GPUs)
	}
}

func TestMistakesInGPUs(t *testing.T) {
	for file, want := range map[string]string{
		"gpus: {url: 'a:1', nvidia_smi: true}":      "c.yml:1: gpus: set url or nvidia_smi, not both",
		"gpus: {url: 9400}":                         "gpus.url: the URL has no host",
		"gpus: {url: '${NO_SUCH_VARIABLE}:9400'}":   "gpus.url: the environment variable NO_SUCH_VARIABLE is unset",
		"gpus: {price_per_hour: 2.5}":               "expected patterns and prices",
		"gpus: {price_per_hour: {a: $2}}":           "gpus.price_per_hour.a: expected a number",
		"gpus: {price_per_hour: {a: -1}}":           "a price of 0 or more",
		"gpus: {price_per_hour: {a: .inf}}":         "a price of 0 or more",
		"gpus: {price_per_hour: {a: }}":             "a price of 0 or more",
		"targets: [{url: 'a:1', gpus: all}]":        `targets[0].gpus: "all" names no GPU`,
		"targets: [{url: 'a:1', gpus: '0,1'}]":      "names no GPU",
		"targets: [{url: 'a:1', gpus: [0, -1]}]":    `targets[0].gpus[1]: "-1" names no GPU`,
		"targets: [{url: 'a:1', gpus: [GPU-5f3c]}]": "full UUID",
	} {
		_, err := Parse("c.yml", []byte(file), Flags{})
		testbed.Contains(t, fmt.Sprint(err), want)
	}
}
