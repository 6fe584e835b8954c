package cleanup

import (
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/inference-exporter/inference_exporter/internal/discovery"
	"github.com/inference-exporter/inference_exporter/internal/platform/docker"
)

const (
	defaultStopTimeout = 30 * time.Second
	maxStopTimeout     = 10 * time.Minute
)

// dockerPlatform is a Docker daemon, or Podman's compatible socket.
type dockerPlatform struct {
	client *client.Client
	prefix string
	// host is the docker.host setting.
	host     string
	thisHost func() discovery.Host
}

func newDocker(host, labelPrefix string) (*dockerPlatform, error) {
	c, err := docker.NewClient(host)
	if err != nil {
		return nil, err
	}
	return &dockerPlatform{client: c, prefix: labelPrefix, host: host, thisHost: discovery.ThisHost}, nil
}

func (d *dockerPlatform) close() { _ = d.client.Close() } // It only drops idle connections, and cannot fail.

func (d *dockerPlatform) list(ctx context.Context) ([]resource, error) {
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
	var resources []resource
	for _, v := range volumes.Items {
		// A volume driver need not give a time. The grace period on our own clock then shows the age alone.
		created, _ := time.Parse(time.RFC3339, v.CreatedAt)
		resources = append(resources, resource{
			id:           v.Name + "@" + v.CreatedAt,
			name:         v.Name,
			workload:     v.Labels[workloadLabel],
			workloadType: v.Labels[typeLabel],
			component:    volume,
			created:      created,
			lookalike:    !isNamedAfter(v.Labels[workloadLabel], v.Name, volume),
		})
	}
	for _, c := range containers.Items {
		resources = append(resources, d.containerResource(c))
	}
	return resources, nil
}

func (d *dockerPlatform) machine(ctx context.Context) (machine, error) {
	info, err := d.client.Info(ctx, client.InfoOptions{})
	// A proxy before the socket may pass only the routes for containers and volumes.
	isRefused := errdefs.IsPermissionDenied(err) || errdefs.IsUnauthorized(err) || errdefs.IsNotFound(err)
	if err != nil && !isRefused {
		return machine{}, fmt.Errorf("asking Docker for its host name: %w", err)
	}
	cleaned, host := machine{name: info.Info.Name}, d.thisHost()
	if !d.isOn(host) {
		return cleaned, nil
	}
	running, err := d.client.ContainerList(ctx, client.ContainerListOptions{})
	if err != nil {
		return machine{}, fmt.Errorf("listing Docker containers: %w", err)
	}
	if !slices.ContainsFunc(running.Items, func(c container.Summary) bool { return hasAddressOf(c, host) }) {
		cleaned.host = &host
	}
	return cleaned, nil
}

// isOn reports whether the daemon is reached through a socket file, or at one of the exporter's own addresses.
func (d *dockerPlatform) isOn(host discovery.Host) bool {
	daemon, err := url.Parse(d.host)
	if err != nil || daemon.Scheme != "tcp" {
		return true
	}
	ip, _ := netip.ParseAddr(daemon.Hostname())
	return ip.IsLoopback() || host.Has(ip) || daemon.Hostname() == "localhost" || sameHostName(daemon.Hostname(), host.Name)
}

// hasAddressOf reports whether the exporter is in this container's network, and so not in the host's.
func hasAddressOf(c container.Summary, exporter discovery.Host) bool {
	if c.NetworkSettings == nil {
		return false
	}
	for _, endpoint := range c.NetworkSettings.Networks {
		if endpoint != nil && (exporter.Has(endpoint.IPAddress) || exporter.Has(endpoint.GlobalIPv6Address)) {
			return true
		}
	}
	return false
}

// containerComponents are by the value of the component label.
var containerComponents = map[string]component{
	"unhealthy-restart": restarterContainer,
	"run":               runContainer,
	"init":              initContainer,
	"pause":             pauseContainer,
}

func (d *dockerPlatform) containerResource(c container.Summary) resource {
	component, isKnown := containerComponents[c.Labels[d.prefix+"component"]]
	r := resource{
		id:           c.ID,
		name:         docker.NameOf(c),
		workload:     c.Labels[d.prefix+"workload"],
		workloadType: c.Labels[typeLabel],
		component:    component,
		created:      time.Unix(c.Created, 0),
		stopTimeout:  defaultStopTimeout,
		exited:       c.State == container.StateExited || c.State == container.StateDead,
		terminating:  c.State == container.StateRemoving,
	}
	isGPUStacks := isKnown && isNamedAfter(r.workload, r.name, component)
	r.lookalike = !isGPUStacks
	if seconds, err := strconv.ParseUint(c.Labels[d.prefix+"termination-grace-period-seconds"], 10, 32); err == nil {
		r.stopTimeout = min(time.Duration(seconds)*time.Second, maxStopTimeout)
	}
	if c.State == container.StatePaused {
		r.stopTimeout = 0 // It cannot answer a signal, and Podman refuses to stop it.
	}
	return r
}

func (d *dockerPlatform) remove(ctx context.Context, w workload) error {
	if err := d.removeEach(ctx, w.only(is(restarterContainer))); err != nil {
		return err
	}
	// All stop before the first is removed, so that a removal that fails holds no GPU.
	for _, r := range w.only(is(runContainer, initContainer)) {
		if r.stopTimeout == 0 {
			continue
		}
		_, err := d.client.ContainerStop(ctx, r.id, client.ContainerStopOptions{Timeout: new(int(r.stopTimeout.Seconds()))})
		if err != nil && !isAlreadyGone(err) {
			return fmt.Errorf("stopping %s: %w", r.name, err)
		}
	}
	return d.removeEach(ctx, w.only(is(runContainer, initContainer, pauseContainer, volume)))
}

func (d *dockerPlatform) removeEach(ctx context.Context, w workload) (err error) {
	for _, r := range w {
		if r.component == volume {
			// The daemon refuses to remove one that any container uses.
			_, err = d.client.VolumeRemove(ctx, r.name, client.VolumeRemoveOptions{})
		} else {
			_, err = d.client.ContainerRemove(ctx, r.id, client.ContainerRemoveOptions{Force: true})
		}
		if err != nil && !isAlreadyGone(err) {
			return fmt.Errorf("removing %s: %w", r.name, err)
		}
	}
	return nil
}

// isAlreadyGone also accepts that someone else, such as the worker's own cleaner, is removing it at this moment.
func isAlreadyGone(err error) bool {
	isBeingRemoved := errdefs.IsConflict(err) && strings.Contains(err.Error(), "already in progress")
	return errdefs.IsNotFound(err) || isBeingRemoved
}
