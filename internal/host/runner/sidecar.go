package runner

import (
	"context"
	"net"

	"github.com/worldtree/worldtree/internal/host/agonessdk"
	"github.com/worldtree/worldtree/providers"
)

// hasSidecar reports whether a container gets its assignment through the Agones SDK, and so can be a spare.
// The wrapper speaks that SDK, and serves its game another.
func hasSidecar(b providers.Build) bool {
	if b.Wrap != nil {
		return b.Warm > 0
	}
	return b.SDK == providers.SDKAgones
}

// sdkServer is the sidecar in a supervisor. It lasts as long as that process.
type sdkServer struct {
	grpcPort, httpPort int
	// ended tells of the game's Shutdown, or of its failed health.
	ended chan error
}

func serveSDK(d *dir, rec record) (_ sdkServer, err error) {
	var listeners [3]net.Listener
	for i := range listeners {
		if listeners[i], err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			return sdkServer{}, err
		}
	}
	grpc, http, control := listeners[0], listeners[1], listeners[2]
	// A claim made before this shows in the record, and one made after it connects to this port.
	setPort := func(rec *record) { rec.ControlPort = portOf(control) }
	if _, err := d.update(context.Background(), rec.ID, setPort); err != nil {
		return sdkServer{}, err
	}
	server := agonessdk.New(agonessdk.GameServer{
		Name: rec.ID, Address: rec.Host, Ports: rec.Ports, Health: rec.Game.Health, First: rec.Game.First,
	})
	go serveControl(control, server, func() (record, error) { return d.read(rec.ID) })
	sdk := sdkServer{grpcPort: portOf(grpc), httpPort: portOf(http), ended: make(chan error, 1)}
	go func() { sdk.ended <- server.Serve(context.Background(), grpc, http) }()
	return sdk, nil
}

func portOf(listener net.Listener) int { return listener.Addr().(*net.TCPAddr).Port }
