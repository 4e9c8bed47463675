package manager

import (
	"context"
	"time"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// self is who the audit log names for what the program that holds the server does.
var self = auth.Caller{ID: "worldtree", Role: auth.Admin}

// Apply applies a worlds.yaml.
func (s *Server) Apply(ctx context.Context, name string, text []byte) (wire.Applied, error) {
	return s.services.Catalog.Apply(ctx, self, name, text, false)
}

// Address is where the gateway serves a proxy, or empty if it does not or that cannot be read.
func (s *Server) Address(ctx context.Context, code string) string {
	p, _ := s.services.Catalog.Get(ctx, self, code)
	return p.Address
}

// ArchiveAll starts nothing new, drains every collection, and returns when every container has gone.
// It is for an installation's only replica, and needs Serve to be running.
func (s *Server) ArchiveAll(ctx context.Context, reason string) error {
	s.services.Loop.Close()
	for quiet := 0; quiet < 2; { // twice, since a pass that began before Close may still start something
		live, err := s.Backend.Store.CollectionsLive(ctx)
		if err != nil {
			return err
		}
		for _, c := range live {
			if c.State != wire.Stopping {
				if err := s.services.Collections.Stop(ctx, self, c, wire.Stop{Reason: reason}); err != nil {
					return err
				}
			}
		}
		remain, err := s.Backend.Store.ContainersRemain(ctx, nil)
		if err != nil {
			return err
		}
		quiet++
		if remain || len(live) > 0 {
			quiet = 0
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
	return s.KillAll(ctx) // the spares, and the containers that have ended since the last sweep
}

// KillAll stops every container at once, without a drain.
func (s *Server) KillAll(ctx context.Context) error { return s.services.Loop.Kill(ctx) }
