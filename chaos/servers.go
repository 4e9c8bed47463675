//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/worldtree/worldtree/chaos/game"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/testkit/child"
)

// server is a machine whose game registers itself. The rig is its supervisor.
type server struct {
	address string
	process atomic.Pointer[child.Child]
}

// openServers starts the servers. Half have a callback, and the others hear by their keep-alives.
func (r *rig) openServers(ctx context.Context) error {
	for n := range r.servers {
		address, err := freeAddress()
		if err != nil {
			return err
		}
		s, name := &server{address: address}, fmt.Sprint("server-", n+1)
		env := []string{
			"WORLDTREE_URL=http://" + r.front.Addr().String(), "WORLDTREE_TOKEN=" + r.token(auth.Registry, name),
			game.EnvDir + "=" + r.records(), game.EnvAddress + "=" + address,
			game.EnvCallback + "=" + []string{"", "127.0.0.1:0"}[n%2],
		}
		r.servers[n] = s
		r.background(ctx, func(ctx context.Context) {
			s.supervise(ctx, func() (*child.Child, error) {
				return child.Start(filepath.Join(r.dir, name+".log"), env, r.self, string(game.Registered))
			})
		})
	}
	return r.replicas[0].Await(ctx, func(ctx context.Context) error { return r.auditServers(ctx, nil) })
}

// supervise starts the process again whenever it ends. An audit finds one that cannot be started.
func (s *server) supervise(ctx context.Context, start func() (*child.Child, error)) {
	for ctx.Err() == nil {
		if process, err := start(); err == nil {
			s.process.Store(process)
			select {
			case <-process.Exited():
			case <-ctx.Done():
				process.Kill()
			}
		}
		_ = clock.Sleep(ctx, time.Second) // the loop ends
	}
}

// killOnceOver does the operator's part for a registered server that hangs, since worldtree cannot end its process.
func (r *rig) killOnceOver(ctx context.Context, card game.Card) {
	for clock.Sleep(ctx, 500*time.Millisecond) == nil && slices.Contains(game.Running(r.records()), card) {
		if i, err := r.admin.Instance(ctx, card.Instance); err == nil && i.EndedAt != nil {
			_ = syscall.Kill(card.PID, syscall.SIGKILL) // it may have ended just now
			return
		}
	}
}

// auditServers expects each server to be either in the pool or in play, and to be claimed only in play.
func (r *rig) auditServers(ctx context.Context, cards []game.Card) error {
	known, err := r.pairs(ctx, `
SELECT address, string_agg(state, ' and ') FROM (
	SELECT address, 'waiting' AS state FROM registry_leases WHERE expires_at > now()
	UNION ALL SELECT address, 'claimed' FROM registry_claims
) states GROUP BY 1`)
	for _, s := range r.servers {
		want := "waiting"
		if slices.ContainsFunc(cards, func(c game.Card) bool { return c.Address == s.address }) {
			want = "claimed"
		}
		if known[s.address] != want {
			err = errors.Join(err, fmt.Errorf("the server at %s should be %s, but the registry has it as %q",
				s.address, want, known[s.address]))
		}
	}
	return err
}
