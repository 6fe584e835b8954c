// Package docker finds engines among the containers of a Docker daemon, or of Podman's compatible socket.
// It only lists containers, inspects them and follows their events.
package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/events"
	"github.com/moby/moby/client"

	"github.com/inference-exporter/inference_exporter/config"
	"github.com/inference-exporter/inference_exporter/internal/backoff"
	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/discovery/running"
	"github.com/inference-exporter/inference_exporter/internal/module"
	daemon "github.com/inference-exporter/inference_exporter/internal/platform/docker"
	"github.com/inference-exporter/inference_exporter/mapping"
)

const (
	listInterval   = 10 * time.Second
	debounce       = 50 * time.Millisecond
	requestTimeout = 5 * time.Second
	// soon is when to look again for what has no event: an engine that starts to listen, or the end of a removed container's stay.
	soon = 3 * time.Second
)

type source struct {
	settings *config.Docker
	procPath string
	env      discovery.Env
	client   *client.Client
	thisHost func() discovery.Host
	// again is the timer for the next early refresh.
	again   *time.Timer
	scanner *running.Scanner
	stops   stops

	mappings *mapping.Set
	// others has the ids of the containers that are no engines under those mappings.
	others map[string]bool
	// sightings are the engines' containers at the last refresh, by id.
	sightings map[string]*sighting
	// targets also has those that have ended, by name.
	targets map[string]*target
}

// New checks the settings, and returns the module that follows the containers. procPath is where their processes may be.
func New(settings *config.Docker, procPath string, env discovery.Env) (*discovery.Module, error) {
	return newModule(settings, procPath, env, discovery.ThisHost)
}

func newModule(settings *config.Docker, procPath string, env discovery.Env, thisHost func() discovery.Host) (*discovery.Module, error) {
	c, err := daemon.NewClient(settings.Host)
	if err != nil {
		return nil, err
	}
	s := &source{settings: settings, procPath: procPath, env: env, client: c, thisHost: thisHost, targets: map[string]*target{}}
	s.again, s.scanner = time.NewTimer(soon), running.NewScanner()
	s.again.Stop()
	retry := backoff.Backoff{Min: 250 * time.Millisecond, Max: 2 * time.Second}
	watches := []module.Watch{{Name: "events", Follow: s.followEvents, Retry: retry}, {Name: "timer", Follow: s.followTimer, Retry: retry}}
	return discovery.NewModule(discovery.Source{
		Name:        "docker",
		Schedule:    module.Schedule{Interval: listInterval, Debounce: debounce, Watches: watches},
		Refresh:     s.refresh,
		Close:       s.close,
		FindsLocals: true,
	}, env), nil
}

func (s *source) close() {
	s.again.Stop()
	_ = s.client.Close() // It only drops idle connections, and cannot fail.
}

func (s *source) followTimer(ctx context.Context, _, hint func()) error {
	for {
		select {
		case <-s.again.C:
			hint()
		case <-ctx.Done():
			return nil
		}
	}
}

// followEvents hints, and notes who was stopped. For all else, what counts is the list that follows.
func (s *source) followEvents(ctx context.Context, connected, hint func()) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	kinds := client.Filters{}.Add("type", string(events.ContainerEventType), string(events.NetworkEventType))
	stream := s.client.Events(ctx, client.EventsListOptions{Filters: kinds})
	// The library tells of a refused request only through the stream, a moment after it has returned.
	isOpen := time.After(debounce)
	for {
		select {
		case <-isOpen:
			connected()
		case event := <-stream.Messages:
			s.stops.note(event)
			// Health checks would cause a list every few seconds.
			if action := string(event.Action); !strings.HasPrefix(action, "exec") && !strings.HasPrefix(action, "health_status") {
				hint()
			}
		case err := <-stream.Err:
			if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
				hint()
				return nil
			}
			return s.explain(err)
		}
	}
}

func (s *source) list(ctx context.Context) ([]container.Summary, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	listed, err := s.client.ContainerList(ctx, client.ContainerListOptions{})
	return listed.Items, s.explain(err)
}

// inspect's result has no nil part. Keep none of it, since it has the container's environment.
func (s *source) inspect(ctx context.Context, id string) (container.InspectResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reply, err := s.client.ContainerInspect(ctx, id, client.ContainerInspectOptions{})
	c := reply.Container
	if err == nil && (c.State == nil || c.Config == nil) {
		err = errors.New("the daemon's reply does not describe a container")
	}
	if c.HostConfig == nil {
		c.HostConfig = &container.HostConfig{}
	}
	if c.NetworkSettings == nil {
		c.NetworkSettings = &container.NetworkSettings{}
	}
	return c, s.explain(err)
}

func (s *source) explain(err error) error {
	switch {
	case err == nil, errdefs.IsNotFound(err):
		return err
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the daemon at %s gave no reply within %s", s.settings.Host, requestTimeout)
	case !client.IsErrConnectionFailed(err):
		return err
	case strings.HasPrefix(err.Error(), "permission denied"): // The library drops the cause.
		return discovery.Permanent(fmt.Errorf("the exporter may not open %s; add its user to that socket's group, often docker", s.settings.Host))
	default:
		return discovery.Permanent(err)
	}
}
