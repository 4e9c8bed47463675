//go:build cluster

package agones_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/cluster"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/agones"
	"github.com/worldtree/worldtree/providers/providertest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestClusterPassesTheSuite(t *testing.T) {
	k8s, err := cluster.Open()
	require.NoError(t, err)
	providertest.Run(t, func(t *testing.T, capacity int) providertest.Backend {
		build := providers.Build{
			Name: "suite", Revision: 1, Image: k8s.Image, SDK: providers.SDKAgones,
			Ports: map[string]providers.Port{"game": {Number: 7777, Protocol: "tcp"}, "beacon": {Number: 12345, Protocol: "udp"}},
			Warm:  capacity, InstancesPerContainer: 1,
			// The quantity is a bare number, as people write it for a Pod.
			Agones: &providers.Fleet{Max: capacity, Resources: []byte(`{"requests": {"cpu": 0.01}}`)},
		}
		return providertest.Backend{
			Build: build,
			Open: func(installation string) providers.Provider {
				t.Cleanup(func() { require.NoError(t, k8s.Clean(context.Background(), installation)) })
				p, err := agones.New(agones.Options{
					Installation: installation, Namespace: k8s.Namespace, Kubeconfig: k8s.Kubeconfig, Log: slog.New(slog.DiscardHandler),
				})
				require.NoError(t, err)
				require.NoError(t, p.Prepare(t.Context(), []providers.Build{build}))
				return p
			},
			Reach: func(ctx context.Context, c providers.Container) (providers.Assignment, error) {
				if err := holdsAConnection(ctx, c); err != nil {
					return providers.Assignment{}, err
				}
				// The demo does not tell its assignment, but it opens its port only once it has read one.
				a, err := k8s.Annotations(ctx, c.ProviderID)
				return providers.Assignment{URL: a[wire.KeyURL], Token: a[wire.KeyToken], InstanceID: a[wire.KeyInstance], Map: a[wire.KeyMap]}, err
			},
			Crash: func(c providers.Container) error { return k8s.Crash(t.Context(), c.ProviderID) },
		}
	})
}

// holdsAConnection also reads, since a relay in front of a node accepts for a port that nobody has opened.
func holdsAConnection(ctx context.Context, c providers.Container) error {
	dialer := net.Dialer{Timeout: 5 * time.Second}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(c.Host, strconv.Itoa(c.Ports["game"])))
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetReadDeadline(time.Now().Add(300 * time.Millisecond)); err != nil {
		return err
	}
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Errorf("the game did not wait for a request: %w", err)
	}
	return nil
}
