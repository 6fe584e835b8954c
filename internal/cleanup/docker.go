package cleanup

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"
)

const (
	defaultStopTimeout = 30 * time.Second
	maxStopTimeout     = 10 * time.Minute
)

// docker is a Docker daemon, or Podman's compatible socket.
type docker struct {
	client *client.Client
	prefix string
}

func newDocker(host, labelPrefix string) (*docker, error) {
	if !strings.HasPrefix(host, "unix://") && !strings.HasPrefix(host, "tcp://") {
		return nil, errors.New("docker.host must be written as unix:///path/to/socket or tcp://host:port")
	}
	if strings.HasPrefix(host, "tcp://") && strings.Contains(host, "@") { // The library would not send them, but its errors show them.
		return nil, errors.New("docker.host cannot hold a user or password")
	}
	c, err := client.New(client.WithHost(host))
	if err != nil {
		return nil, fmt.Errorf("docker.host: %w", err)
	}
	return &docker{c, labelPrefix}, nil
}

func (d *docker) node() string { return "" }

func (d *docker) close() { _ = d.client.Close() } // It only drops idle connections, and cannot fail.

func (d *docker) list(ctx context.Context) ([]part, error) {
	workloadLabel := d.prefix + "workload"
	labelled := client.Filters{}.Add("label", workloadLabel)
	// Volumes come first, so that a container created meanwhile is seen to need its volume.
	volumes, err := d.client.VolumeList(ctx, client.VolumeListOptions{Filters: labelled})
	if err != nil {
		return nil, fmt.Errorf("listing Docker volumes: %w", err)
	}
	containers, err := d.client.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: labelled})
	if err != nil {
		return nil, fmt.Errorf("listing Docker containers: %w", err)
	}
	var parts []part
	for _, v := range volumes.Items {
		// A volume driver need not give a time. The grace period on our own clock then shows the age alone.
		created, _ := time.Parse(time.RFC3339, v.CreatedAt)
		parts = append(parts, part{
			id: v.Name + "@" + v.CreatedAt, name: v.Name, role: roleVolume, created: created,
			workload: v.Labels[workloadLabel], workloadType: v.Labels[typeLabel],
		})
	}
	for _, c := range containers.Items {
		p := part{
			id: c.ID, name: strings.TrimPrefix(strings.Join(c.Names, ""), "/"), role: roleHelper, created: time.Unix(c.Created, 0),
			workload: c.Labels[workloadLabel], workloadType: c.Labels[typeLabel],
			exited:      c.State == container.StateExited || c.State == container.StateDead,
			terminating: c.State == container.StateRemoving,
			stopTimeout: defaultStopTimeout,
		}
		switch c.Labels[d.prefix+"component"] {
		case "":
			p.foreign = true
		case "unhealthy-restart":
			p.role = roleRestarter
		case "run":
			p.role = roleRun
		case "pause":
			p.role = rolePause
		}
		if seconds, err := strconv.ParseUint(c.Labels[d.prefix+"termination-grace-period-seconds"], 10, 32); err == nil {
			p.stopTimeout = min(time.Duration(seconds)*time.Second, maxStopTimeout)
		}
		if c.State == container.StatePaused {
			p.stopTimeout = 0 // It cannot answer a signal, and Podman refuses to stop it.
		}
		parts = append(parts, p)
	}
	return parts, nil
}

func (d *docker) remove(ctx context.Context, w workload) error {
	if err := d.discard(ctx, w.without(func(p part) bool { return p.role != roleRestarter })); err != nil {
		return err
	}
	// All stop before the first is removed, so that a removal that fails holds no GPU.
	for _, p := range w.without(func(p part) bool { return p.role != roleRun && p.role != roleHelper || p.stopTimeout == 0 }) {
		if _, err := d.client.ContainerStop(ctx, p.id, client.ContainerStopOptions{Timeout: new(int(p.stopTimeout.Seconds()))}); !gone(err) {
			return fmt.Errorf("stopping %s: %w", p.name, err)
		}
	}
	return d.discard(ctx, w.without(func(p part) bool { return p.role == roleRestarter }))
}

func (d *docker) discard(ctx context.Context, w workload) (err error) {
	for _, p := range w {
		if p.role == roleVolume {
			// The daemon refuses to remove one that any container uses.
			_, err = d.client.VolumeRemove(ctx, p.name, client.VolumeRemoveOptions{})
		} else {
			_, err = d.client.ContainerRemove(ctx, p.id, client.ContainerRemoveOptions{Force: true})
		}
		if !gone(err) {
			return fmt.Errorf("removing %s: %w", p.name, err)
		}
	}
	return nil
}

// gone also accepts that someone else, such as the worker's own cleaner, is removing it at this moment.
func gone(err error) bool {
	return err == nil || errdefs.IsNotFound(err) || errdefs.IsConflict(err) && strings.Contains(err.Error(), "already in progress")
}
