package config

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"regexp"

	promconfig "github.com/prometheus/common/config"

	"github.com/inference-exporter/inference_exporter/internal/setting"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
	"github.com/inference-exporter/inference_exporter/mapping"
)

// GPUs says where this host's GPU readings come from. At most one of URL and NvidiaSMI is set.
type GPUs struct {
	// URL is that of a GPU exporter.
	URL        URL
	NvidiaSMI  bool
	HTTPClient *promconfig.HTTPClientConfig
	// Prices are in the file's order. The first that fits a GPU counts.
	Prices []mapping.Price
}

// HasSource is false for a nil section, and for one that has only prices.
func (g *GPUs) HasSource() bool { return g != nil && (g.URL.URL != nil || g.NvidiaSMI) }

// parseGPUs returns nil if neither the file nor the flag says anything. The flag wins over the file's source.
func parseGPUs(at yamlfile.Node, dir, urlFlag string) (*GPUs, error) {
	if !at.Present() && urlFlag == "" {
		return nil, nil
	}
	var spec struct {
		URL        string                       `yaml:"url"`
		NvidiaSMI  bool                         `yaml:"nvidia_smi"`
		HTTPClient *promconfig.HTTPClientConfig `yaml:"http_client"`
		Prices     yamlfile.Node                `yaml:"price_per_hour"`
	}
	if err := at.Decode(&spec); err != nil {
		return nil, err
	}
	prices, err := parsePrices(spec.Prices)
	if err := cmp.Or(loadHTTPClient(at.Key("http_client"), spec.HTTPClient, dir), err); err != nil {
		return nil, err
	}
	g := &GPUs{HTTPClient: spec.HTTPClient, Prices: prices}
	switch {
	case spec.URL != "" && spec.NvidiaSMI:
		return nil, at.Errorf("set url or nvidia_smi, not both")
	case urlFlag != "":
		if err := g.setURL(urlFlag); err != nil {
			return nil, fmt.Errorf("--gpus.url: %w", err)
		}
	case spec.URL != "":
		return g, at.Key("url").Wrap(g.setURL(spec.URL))
	default:
		g.NvidiaSMI = spec.NvidiaSMI
	}
	return g, nil
}

func (g *GPUs) setURL(text string) error {
	expanded, err := setting.ExpandEnv(text, os.Getenv)
	if err != nil {
		return err
	}
	return g.URL.UnmarshalText([]byte(expanded))
}

func parsePrices(at yamlfile.Node) (prices []mapping.Price, err error) {
	if !at.IsEmpty() && !at.IsMapping() {
		return nil, at.Errorf(`expected patterns and prices, such as {"*H100*": 2.5}; "*" matches every GPU`)
	}
	err = at.EachEntry(func(pattern, value yamlfile.Node) error {
		price := mapping.Price{Model: pattern.Text(), PerHour: math.NaN()}
		err := value.Decode(&price.PerHour)
		if prices = append(prices, price); err == nil && (math.IsNaN(price.PerHour) || math.IsInf(price.PerHour, 0) || price.PerHour < 0) {
			return value.Errorf("expected a price of 0 or more, with no currency")
		}
		return err
	})
	return prices, err
}

// gpuName is an index, an index and a MIG slice, or any vendor's UUID.
var gpuName = regexp.MustCompile(`^(?i:(0|[1-9]\d{0,3})(/\d{1,4})?|(gpu-|mig-)?[0-9a-f][0-9a-f-]{15,63})$`)

func checkGPUName(at yamlfile.Node) error {
	if !gpuName.MatchString(at.Text()) {
		return at.Errorf("%.80q names no GPU; list each GPU by its index or its full UUID, and write a MIG slice like 0/13", at.Text())
	}
	return nil
}
