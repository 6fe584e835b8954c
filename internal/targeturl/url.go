// Package targeturl holds the rules for a target's URL, which are the same for every source.
package targeturl

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// Parse reads an http(s) URL or a bare host:port. Its errors never repeat the text, which may hold a password.
func Parse(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return nil, errors.New("the URL is empty; write host:port or http://host:port")
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	parsed, err := url.Parse(text)
	if err != nil {
		return nil, errors.New("not a URL; write host:port or http://host:port")
	}
	if parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, fmt.Errorf("the URL's scheme is %q; it must be http or https", parsed.Scheme)
	}
	// A port alone, or "http:/host" with one slash.
	if strings.Trim(parsed.Hostname(), "0123456789") == "" || strings.HasSuffix(parsed.Host, ":") {
		return nil, errors.New("the URL has no host; write host:port or http://host:port")
	}
	if strings.Contains(parsed.Hostname(), ":") && !strings.HasPrefix(parsed.Host, "[") {
		return nil, errors.New("not a URL; an IPv6 address goes in brackets, as in [::1]:8000")
	}
	if port, err := strconv.ParseUint(Port(parsed), 10, 16); err != nil || port == 0 {
		return nil, errors.New("the URL's port must be from 1 to 65535")
	}
	parsed.Host = strings.ToLower(parsed.Host)
	parsed.Fragment, parsed.RawFragment = "", ""
	if parsed.Path == "/" {
		parsed.Path = ""
	}
	return parsed, nil
}

// Port is the URL's port, or its scheme's.
func Port(u *url.URL) string {
	switch {
	case u.Port() != "":
		return u.Port()
	case u.Scheme == "https":
		return "443"
	default:
		return "80"
	}
}

// HostPort is a target's default name. For a Unix socket it is the socket's path.
func HostPort(u *url.URL) string {
	if IsSocket(u) {
		return u.Host
	}
	return net.JoinHostPort(u.Hostname(), Port(u))
}

// Address is equal for URLs that reach the same server.
func Address(u *url.URL) string {
	if u.Hostname() == "localhost" {
		return net.JoinHostPort("127.0.0.1", Port(u))
	}
	return HostPort(u)
}

// Endpoint is equal for URLs that reach the same page of the same engine.
func Endpoint(u *url.URL) string {
	// With no path the exporter looks for the page, which is most often /metrics.
	path := strings.TrimSuffix(strings.TrimSuffix(u.Path, "/"), "/metrics")
	return Address(u) + path + "?" + u.Query().Encode()
}

// Display is the URL without its user, password and query values, any of which may be a secret.
func Display(u *url.URL) string {
	shown := url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}
	hidden := url.Values{}
	for key, values := range u.Query() {
		if values[0] == "" { // A bare word may itself be the secret.
			key = "xxxxx"
		}
		hidden.Set(key, "xxxxx")
	}
	if shown.RawQuery = hidden.Encode(); IsSocket(u) {
		return displaySocket(shown)
	}
	return shown.String()
}

// LeftOutOf takes the URL, which may hold secrets, out of an HTTP client's error.
func LeftOutOf(err error) error {
	if wrapper, repeatsURL := errors.AsType[*url.Error](err); repeatsURL {
		return wrapper.Err
	}
	return err
}
