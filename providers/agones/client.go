package agones

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http/httptrace"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
)

const (
	dialTimeout = 2 * time.Second
	callTimeout = 30 * time.Second
	// unreachableFor is how long calls fail at once after a dial has timed out, so that the next provider is tried.
	unreachableFor = 5 * time.Second
)

// api keeps client-go's types out of Provider.
type api interface {
	// call returns a *statusError if the API server said no, and errUnreachable if nothing was sent.
	call(ctx context.Context, r request, reply any) error
	// watchServers reports each change of a Fleet's server until ctx ends, and watchNodes each of a node.
	watchServers(ctx context.Context, namespace string, h handler[gameServer])
	watchNodes(ctx context.Context, h handler[node])
}

type request struct {
	method, path, contentType string
	query                     map[string]string
	body                      any
}

var errUnreachable = errors.New("the Kubernetes API server cannot be reached")

type statusError struct {
	code    int
	message string
}

func (e *statusError) Error() string { return e.message }

type client struct {
	rest             *rest.RESTClient
	unreachableUntil atomic.Int64
}

// The provider reports faults itself, and klog would write past the manager's log.
var silenceKlog = sync.OnceFunc(func() { klog.SetSlogLogger(slog.New(slog.DiscardHandler)) })

func connect(o Options) (_ api, namespace string, err error) {
	silenceKlog()
	config, namespace, err := credentials(o)
	if err != nil {
		return nil, "", err
	}
	config = dynamic.ConfigFor(config)
	config.ContentType, config.AcceptContentTypes = "application/json", "application/json"
	config.QPS, config.Burst = 500, 1000
	config.UserAgent, config.WarningHandler = "worldtree", rest.NoWarnings{}
	config.Dial = (&net.Dialer{Timeout: dialTimeout, KeepAlive: 15 * time.Second}).DialContext
	restClient, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, "", fmt.Errorf("the cluster's credentials cannot be used: %w; try them with kubectl", err)
	}
	return &client{rest: restClient}, namespace, nil
}

// credentials never looks at $KUBECONFIG or ~/.kube/config, which may point at any cluster.
func credentials(o Options) (config *rest.Config, namespace string, err error) {
	if o.Kubeconfig == "" {
		if o.Context != "" {
			return nil, "", errors.New("a context needs a kubeconfig; set kubeconfig, or remove context")
		}
		if config, err = rest.InClusterConfig(); err != nil {
			return nil, "", fmt.Errorf("there are no in-cluster credentials (%w); "+
				"set kubeconfig, or run the manager in a pod with a service account", err)
		}
		own, _ := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
		return config, strings.TrimSpace(string(own)), nil
	}
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: o.Kubeconfig}).Load()
	if err == nil {
		chosen := clientcmd.NewNonInteractiveClientConfig(*file, o.Context, &clientcmd.ConfigOverrides{}, nil)
		if config, err = chosen.ClientConfig(); err == nil {
			namespace, _, err = chosen.Namespace()
		}
	}
	if clientcmd.IsEmptyConfig(err) {
		err = errors.New("it has no current context with a cluster")
	}
	if err != nil {
		return nil, "", fmt.Errorf("kubeconfig %s cannot be used: %w; "+
			"check the path, and the context with `kubectl config get-contexts`", o.Kubeconfig, err)
	}
	return config, namespace, nil
}

func (c *client) call(ctx context.Context, r request, reply any) error {
	if time.Now().UnixNano() < c.unreachableUntil.Load() {
		return fmt.Errorf("%w: connecting timed out", errUnreachable)
	}
	// client-go would repeat an allocation on a 5xx with Retry-After.
	call := c.rest.Verb(r.method).AbsPath(r.path).MaxRetries(0)
	for name, value := range r.query {
		call.Param(name, value)
	}
	if r.body != nil {
		body, err := json.Marshal(r.body)
		if err != nil {
			return err
		}
		call.SetHeader("Content-Type", r.contentType).Body(body)
	}

	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	result := call.Do(httptrace.WithClientTrace(ctx, trace))
	err := translate(result.Error())
	dial, _ := errors.AsType[*net.OpError](err)
	switch dialing := dial != nil && dial.Op == "dial"; {
	case dialing, err != nil && !connected.Load():
		if dialing && dial.Timeout() && ctx.Err() == nil {
			c.unreachableUntil.Store(time.Now().Add(unreachableFor).UnixNano())
		}
		return fmt.Errorf("%w: %w", errUnreachable, err)
	case err != nil || reply == nil:
		return err
	}
	body, _ := result.Raw()
	return json.Unmarshal(body, reply)
}

func translate(err error) error {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return &statusError{code: int(status.ErrStatus.Code), message: status.Error()}
	}
	return err
}
