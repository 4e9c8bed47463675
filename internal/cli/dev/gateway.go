package dev

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"strconv"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/gateway"
	"github.com/worldtree/worldtree/internal/infra/version"
)

// gatewaySite puts the gateway where the games are. WebSockets get the last of its ports, with no TLS.
func gatewaySite(host string, ports config.PortRange) *config.Gateway {
	ports = cmp.Or(ports, config.DefaultGatewayPorts)
	site := &config.Gateway{
		Host: host, Ports: ports, MinecraftPort: config.DefaultMinecraftPort,
		WebSocketURL: "ws://" + net.JoinHostPort(host, strconv.Itoa(ports.High)),
	}
	if netip.MustParseAddr(host).IsLoopback() {
		site.Domain = "localhost"
	}
	return site
}

// startGateway runs one until stop is called, which closes its connections.
func startGateway(o Options, at *endpoint, token string) (stop func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() {
		ended <- gateway.Run(ctx, gateway.Options{
			URL: "http://" + at.address, Token: token, Version: version.String(), Bind: at.gameHost,
			Log: o.Log.With("program", "gateway"),
		})
	}()
	return func() error {
		cancel()
		return <-ended
	}
}
