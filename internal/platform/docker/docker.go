// Package docker connects to a Docker daemon, or to Podman's compatible socket.
package docker

import (
	"errors"
	"fmt"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

// NewClient checks a docker.host setting and returns its client. It sends nothing, and reads no environment variable.
func NewClient(host string) (*client.Client, error) {
	isTCP := strings.HasPrefix(host, "tcp://")
	if !isTCP && !strings.HasPrefix(host, "unix://") {
		return nil, errors.New("docker.host must be written as unix:///path/to/socket or tcp://host:port")
	}
	if isTCP && strings.Contains(host, "@") { // The library would not send them, but its errors show them.
		return nil, errors.New("docker.host cannot contain a user or password")
	}
	daemon, err := client.New(client.WithHost(host))
	if err != nil {
		return nil, fmt.Errorf("docker.host: %w", err)
	}
	return daemon, nil
}

// NameOf passes over the names of links, which are written /other/alias.
func NameOf(c container.Summary) string {
	for _, name := range c.Names {
		if name = strings.TrimPrefix(name, "/"); !strings.Contains(name, "/") {
			return name
		}
	}
	return c.ID
}
