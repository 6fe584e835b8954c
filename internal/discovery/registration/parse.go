package registration

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/inference-exporter/inference_exporter/collector"
	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/naming"
	"github.com/inference-exporter/inference_exporter/internal/setting"
	"github.com/inference-exporter/inference_exporter/internal/yamlfile"
)

// A registration's limits. Its labels are repeated on every series of the engine.
const (
	maxBodySize = 16 << 10
	maxLabels   = 32
	// maxTextLength bounds the runtime, the version, and each label's name and value, in bytes.
	maxTextLength = 256
)

func parse(name string, body []byte, allowed []netip.Prefix) (collector.Target, error) {
	if len(body) > maxBodySize {
		return collector.Target{}, refuse(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d KiB", maxBodySize>>10)
	}
	if err := naming.CheckName(name); err != nil {
		return collector.Target{}, err
	}
	if !json.Valid(setting.TrimBOM(body)) {
		return collector.Target{}, errors.New(`the body is not JSON; send {"url": "http://host:port"}`)
	}
	// Unlike encoding/json, this reader names the key at fault, and takes a job's number as a label's value.
	root, err := yamlfile.Parse("body", bytes.TrimSpace(body))
	if err != nil {
		return collector.Target{}, err
	}
	var keys struct {
		URL     config.URL     `yaml:"url"`
		Runtime string         `yaml:"runtime"`
		Version string         `yaml:"version"`
		Labels  model.LabelSet `yaml:"labels"`
	}
	if err := root.Decode(&keys); err != nil {
		return collector.Target{}, err
	}
	t := collector.Target{
		Name: name, URL: keys.URL.URL, Labels: keys.Labels,
		Runtime: strings.TrimSpace(keys.Runtime), Version: strings.TrimSpace(keys.Version),
	}
	return t, check(t, allowed)
}

func check(t collector.Target, allowed []netip.Prefix) error {
	switch {
	case t.URL == nil:
		return errors.New("url is missing")
	case max(len(t.Runtime), len(t.Version)) > maxTextLength:
		return fmt.Errorf("runtime or version is longer than the limit of %d bytes", maxTextLength)
	case len(t.Labels) > maxLabels:
		return fmt.Errorf("%d labels are more than the limit of %d", len(t.Labels), maxLabels)
	}
	for name, value := range t.Labels {
		if max(len(name), len(value)) > maxTextLength {
			return fmt.Errorf("label %.40q: its name or value is longer than the limit of %d bytes", name, maxTextLength)
		}
		if err := naming.CheckLabel(name, value); err != nil {
			return err
		}
	}
	// This is only an early answer. The guard, which also sees host names and redirects, is the collector's dialer.
	if ip, err := netip.ParseAddr(t.URL.Hostname()); err == nil {
		ip = ip.Unmap().WithZone("")
		if !slices.ContainsFunc(allowed, func(network netip.Prefix) bool { return network.Contains(ip) }) {
			return refuse(http.StatusForbidden, "%s is outside registration.allowed_networks, %v", ip, allowed)
		}
	}
	return nil
}
