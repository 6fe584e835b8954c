// Package kube is the small Kubernetes client that discovery and cleanup share.
// It knows core/v1 alone, because client-go's typed clients would add 11 MB to the binary.
package kube

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/inference-exporter/inference_exporter/internal/setting"
)

var routeLog sync.Once

// LogTo sends client-go's own log lines to logger. Only the first call counts, since klog's logger is an unguarded global.
func LogTo(logger *slog.Logger) { routeLog.Do(func() { klog.SetSlogLogger(logger) }) }

// Client makes requests for core/v1 resources. They have no timeout but their context's.
type Client struct{ *rest.RESTClient }

// Check reports what is wrong with a kubeconfig file, without using the network.
// An empty path passes, so that a config meant for a pod can be checked outside the cluster.
func Check(kubeconfig string) error {
	if kubeconfig == "" {
		return nil
	}
	_, err := New(kubeconfig)
	return err
}

// New returns a client for a kubeconfig file's current context or, if the path is empty, for the pod's service account.
func New(kubeconfig string) (*Client, error) {
	config, err := load(kubeconfig)
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := corev1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config.APIPath, config.GroupVersion = "/api", &corev1.SchemeGroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.UserAgent = "inference_exporter"
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("kubernetes client: %w", err)
	}
	return &Client{client}, nil
}

func load(kubeconfig string) (*rest.Config, error) {
	if kubeconfig == "" {
		config, err := rest.InClusterConfig()
		if errors.Is(err, rest.ErrNotInCluster) {
			return nil, errors.New("not running in a Kubernetes pod; set kubeconfig to reach a cluster from outside")
		}
		if err != nil {
			return nil, fmt.Errorf("the pod's service account: %w", err)
		}
		return config, nil
	}
	// The library's error would repeat the value, which may be the file's content, pasted by mistake.
	if _, err := os.Stat(kubeconfig); err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", setting.WithoutPath(err))
	}
	// The library's usual loader turns to the pod's service account when the file is empty.
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	if err != nil {
		return nil, fmt.Errorf("kubeconfig: %w", err)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, "", &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("kubeconfig %s: its current-context names no cluster", kubeconfig)
	}
	if err != nil {
		return nil, fmt.Errorf("kubeconfig %s: %w", kubeconfig, err)
	}
	if _, _, err := rest.DefaultServerUrlFor(config); err != nil { // The library's error repeats any password.
		return nil, fmt.Errorf("kubeconfig %s: the cluster's server is not a URL", kubeconfig)
	}
	return config, nil
}

// Query is a GET of a resource such as "pods", in one namespace or, if that is empty, in all.
// End it with Do(ctx).Into(&list), or with Watch(ctx) if the options ask for a watch.
func (c *Client) Query(resource, namespace string, options metav1.ListOptions) *rest.Request {
	return c.Get().NamespaceIfScoped(namespace, namespace != "").Resource(resource).VersionedParams(&options, metav1.ParameterCodec)
}

// Close lets go of the idle connections.
func (c *Client) Close() {
	if c.Client != nil {
		utilnet.CloseIdleConnectionsFor(c.Client.Transport)
	}
}
