package config

import (
	"errors"
	"strings"

	"github.com/inference-exporter/inference_exporter/internal/targeturl"
)

// parseTargetFlag reads [NAME=]URL.
func parseTargetFlag(text string) (Target, error) {
	name, address, err := splitTargetFlag(text)
	if err != nil {
		return Target{}, err
	}
	u, err := targeturl.ParseEngine(address)
	if err != nil {
		return Target{}, err
	}
	if strings.Contains(u.Host, "=") && !targeturl.IsSocket(u) {
		return Target{}, errors.New("a name in --target cannot contain \"=\"; give this target in the config file")
	}
	return Target{Name: name, URL: EngineURL{u}}, nil
}

// splitTargetFlag tells the = after a name from one in a URL's query or password.
func splitTargetFlag(text string) (name, address string, err error) {
	before, after, hasEquals := strings.Cut(text, "=")
	if !hasEquals || strings.Contains(before, "://") {
		return "", text, nil
	}
	if beforeQuery, _, hasQuery := strings.Cut(before, "?"); hasQuery {
		switch {
		case isPlainlyAnAddress(beforeQuery) || !isPlainlyAnAddress(after):
			return "", text, nil // host:8000/metrics?key=value
		case strings.Contains(beforeQuery, "/"):
			return "", "", errors.New("this could be read as NAME=URL or as a URL with a query; " +
				"if it is a URL, start it with http:// or https://, and if it has a name, give the target in the config file")
		}
	}
	if strings.Contains(before, ":") && strings.Contains(after, "@") && !strings.Contains(after, "://") {
		return "", "", errors.New("the = may be part of a password; start the URL with http:// or https://")
	}
	return before, after, nil
}

// isPlainlyAnAddress is true of text with a scheme or a port. A bare word could be anything.
func isPlainlyAnAddress(text string) bool {
	u, err := targeturl.Parse(text)
	return err == nil && (u.Port() != "" || strings.Contains(text, "://"))
}
