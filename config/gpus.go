package config

import (
	"fmt"
	"math"
	"os"
	"regexp"

	promconfig "github.com/prometheus/common/config"

	"github.com/inference-exporter/inference_exporter/internal/setting"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
)

// GPUs says where this host's GPU readings come from. At most one of URL and NvidiaSMI is set.
type GPUs struct {
	// URL is that of a GPU exporter.
	URL        URL
	NvidiaSMI  bool
	HTTPClient *promconfig.HTTPClientConfig
	// Prices are in the file's order. The first that fits a GPU counts.
	Prices []Price
}

// Price is what an hour of one GPU costs, in no particular currency.
type Price struct {
	// Model is a pattern for the GPU's model name, in any letter case, in which * is any text.
	Model   string
	PerHour float64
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
	spec.HTTPClient.SetDirectory(dir)
	if err := checkHTTPClient(at.Key("http_client"), spec.HTTPClient); err != nil {
		return nil, err
	}
	prices, err := parsePrices(spec.Prices)
	if err != nil {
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
		if err := g.setURL(spec.URL); err != nil {
			return nil, at.Key("url").Errorf("%w", err)
		}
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

func parsePrices(at yamlfile.Node) ([]Price, error) {
	if !at.IsEmpty() && !at.IsMapping() {
		return nil, at.Errorf(`expected patterns and prices, such as {"*H100*": 2.5}; "*" matches every GPU`)
	}
	entries, err := at.Entries()
	if err != nil {
		return nil, err
	}
	var prices []Price
	for _, entry := range entries {
		price := Price{Model: entry.Key.Text(), PerHour: math.NaN()}
		if err := entry.Value.Decode(&price.PerHour); err != nil {
			return nil, err
		}
		if math.IsNaN(price.PerHour) || math.IsInf(price.PerHour, 0) || price.PerHour < 0 {
			return nil, entry.Value.Errorf("expected a price of 0 or more, with no currency")
		}
		prices = append(prices, price)
	}
	return prices, nil
}

// gpuName is an index, an index and a MIG slice, or any vendor's UUID.
var gpuName = regexp.MustCompile(`^(?i:(0|[1-9]\d{0,3})(/\d{1,4})?|(gpu-|mig-)?[0-9a-f][0-9a-f-]{15,63})$`)

func checkTargetGPUs(list yamlfile.Node) error {
	for _, item := range list.Items() {
		if !gpuName.MatchString(item.Text()) {
			return item.Errorf("%.80q names no GPU; list each one by its index or whole UUID, or a MIG slice like 0/13", item.Text())
		}
	}
	return nil
}
