package agonessdk

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc"

	"github.com/worldtree/worldtree/internal/host/agonessdk/sdkpb"
)

// maxRequest is the most that a request may hold, in bytes.
const maxRequest = 1 << 20

// service answers the game's calls, over gRPC and REST alike. Its Ready and Allocate are the game's calls,
// and hide the Sidecar's.
type service struct {
	*Sidecar
	// serving ends when the sidecar stops, and the streams with it.
	serving context.Context
}

func (s service) grpcServer() *grpc.Server {
	// Stopping waits for handshakes, so a silent connection must not get the default two minutes.
	server := grpc.NewServer(grpc.MaxRecvMsgSize(maxRequest), grpc.ConnectionTimeout(5*time.Second))
	// sdk.proto says why it cannot give these names itself.
	stable, beta := sdkpb.Stable_ServiceDesc, sdkpb.Beta_ServiceDesc
	stable.ServiceName, beta.ServiceName = "agones.dev.sdk.SDK", "agones.dev.sdk.beta.SDK"
	server.RegisterService(&stable, sdkpb.StableServer(s))
	server.RegisterService(&beta, sdkpb.BetaServer(s))
	return server
}

// Health ends without an error when the sidecar stops, as one would crash a Node game that does not listen for it.
func (s service) Health(stream sdkpb.Stable_HealthServer) error {
	ended := make(chan error, 1)
	go func() {
		for {
			if _, err := stream.Recv(); err != nil {
				ended <- err
				return
			}
			s.pinged.Store(true)
		}
	}()
	select {
	case <-s.serving.Done():
	case err := <-ended:
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
	return stream.SendAndClose(&sdkpb.Empty{})
}

// WatchGameServer also ends without an error when the sidecar stops.
func (s service) WatchGameServer(_ *sdkpb.Empty, stream sdkpb.Stable_WatchGameServerServer) error {
	ctx, cancel := context.WithCancel(stream.Context())
	defer cancel()
	stop := context.AfterFunc(s.serving, cancel)
	defer stop()
	return s.watch(ctx.Done(), stream.Send)
}
