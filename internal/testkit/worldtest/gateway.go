package worldtest

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/gateway"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Loopback returns an address of 127.0.0.0/8 that no other test has, so that all its ports are free.
func Loopback() string { return fmt.Sprintf("127.%d.%d.%d", 1+rand.N(254), rand.N(256), 1+rand.N(254)) }

// Gateway gives the installation a gateway at a loopback address of its own, with the ports from 6400 to 6499.
// Minecraft worlds are named under play.test, at 6500, and WebSockets open at 6501. StartGateway runs one.
func Gateway() Option {
	return Config(func(c *config.Config) {
		host := Loopback()
		c.Gateway = &config.Gateway{
			Host: host, Ports: config.PortRange{Low: 6400, High: 6499},
			Domain: "play.test", MinecraftPort: 6500, WebSocketURL: "ws://" + host + ":6501",
		}
	})
}

// Site is the installation's gateway, as it is configured. A replica sees a change when it starts.
func (w *World) Site() *config.Gateway { return w.options.Config.Gateway }

// RunningGateway is one that StartGateway has started.
type RunningGateway struct {
	// Drain tells it to stop. Wait returns when it has, and Stop makes it.
	Drain, Wait, Stop func()
}

// StartGateway runs a gateway until the test ends, and returns when it has opened ports.
func (w *World) StartGateway(name string, edits ...func(*gateway.Options)) RunningGateway {
	w.t.Helper()
	force := make(chan struct{})
	o := gateway.Options{
		URL: w.URL, Token: w.Token(auth.Gateway, name), Bind: w.Site().Host, Drain: gateway.DefaultDrain, Force: force,
		Log: slog.New(slog.NewTextHandler(w.logs, nil)).With("gateway", name),
	}
	for _, edit := range edits {
		edit(&o)
	}
	ctx, drain := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- gateway.Run(ctx, o) }()
	g := RunningGateway{Drain: drain, Wait: sync.OnceFunc(func() { require.NoError(w.t, <-ended) })}
	g.Stop = sync.OnceFunc(func() {
		drain()
		close(force)
		g.Wait()
	})
	w.t.Cleanup(g.Stop)
	w.AwaitGateway(name, func(g wire.Gateway) bool { return g.Listening > 0 || g.Fault != "" })
	return g
}

// AwaitGateway waits until what the manager lists of a gateway meets a condition.
func (w *World) AwaitGateway(name string, condition func(wire.Gateway) bool) {
	w.t.Helper()
	w.Eventually("the gateway "+name, func() bool {
		listed, err := w.Admin().Gateways(w.t.Context())
		require.NoError(w.t, err)
		return slices.ContainsFunc(listed.Items, func(g wire.Gateway) bool { return g.Name == name && condition(g) })
	})
}
