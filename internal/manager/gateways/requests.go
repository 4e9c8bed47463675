package gateways

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/gateway/protocol"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/manager/join"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// joinWait is how often a client that waits has its access checked again, and its gateway told why it waits.
	joinWait = 5 * time.Second
	// retryPause is the least time between a client's tries.
	retryPause = 250 * time.Millisecond
)

var (
	errNotRunning = world.Refuse(wire.Conflict, "the game is not running; join the world to wake it")
	errOvertaken  = world.Refuse(wire.Conflict, "access to the world has just changed; connect again")
)

// client is a request, with what has been found out about it.
type client struct {
	protocol.Request
	address string
	entry   *catalog.Entry
	// player is empty for a client with no grant.
	player string
}

// resolve returns the game's host:port for a client, and records the connection.
func (s *session) resolve(ctx context.Context, r protocol.Request) (string, error) {
	if !world.IsID(r.World) || !r.Client.IsValid() || r.Network != "tcp" && r.Network != "udp" {
		return "", world.Refuse(wire.Invalid, "a request needs a world's id, a client's address, and tcp or udp")
	}
	select {
	case <-s.known:
	case <-ctx.Done():
		return "", ctx.Err()
	}
	c := &client{Request: r, address: auth.AddressKey(r.Client.WithZone(""))}
	if r.Kind != protocol.Join {
		return s.attach(ctx, c)
	}
	for first := true; ; first = false {
		pause := time.After(retryPause)
		target, err := s.join(ctx, c, first)
		// A client cannot be told to try again, so it waits out what passes.
		passing := errors.Is(err, errNotRunning) || errors.Is(err, errOvertaken) || world.CodeOf(err) == wire.Unavailable
		if target != "" || err != nil && !passing {
			return target, err
		}
		if first && err == nil {
			continue
		}
		select {
		case <-pause:
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

// join returns no target while the client is queued. Its first try does not wait.
func (s *session) join(ctx context.Context, c *client, first bool) (string, error) {
	if err := s.query(ctx, func() error { return s.check(ctx, c) }); err != nil {
		return "", err
	}
	r := join.Request{
		By: auth.Caller{ID: c.player, Role: auth.Player}, Address: c.address, Proxy: c.World, Gateway: true,
	}
	if c.player == "" {
		r.Anonymous = true
		r.By.ID = fmt.Sprint("\x1f", c.address, " ", c.Seat) // no player's id has a control character
	} else if held, err := s.seats.Status(ctx, c.World, c.player); first && err == nil {
		// Joining again could change the character or the zone that the player's own join chose.
		if seat := held[c.player].Joined(c.World); seat.Status == wire.StatusReady {
			return s.connect(ctx, c, seat.InstanceID)
		}
	}
	if !first {
		r.Wait = joinWait
	}
	result, err := s.joiner.Join(ctx, r)
	if err != nil {
		return "", err
	}
	if result.Status == wire.StatusQueued {
		s.send(protocol.Down{Answer: &protocol.Answer{Number: c.Number, Waiting: result.Reason}})
		return "", nil
	}
	return s.connect(ctx, c, result.Joined().InstanceID)
}

// attach wakes nothing and takes no seat.
func (s *session) attach(ctx context.Context, c *client) (string, error) {
	if c.Instance != "" {
		return s.connect(ctx, c, c.Instance)
	}
	var found db.ConnectionInstanceRow
	err := s.query(ctx, func() (err error) {
		if err = s.check(ctx, c); err == nil && c.Kind == protocol.Attach {
			found, err = s.store.ConnectionInstance(ctx, c.address, c.World, c.player)
		}
		return err
	})
	switch {
	case postgres.Missing(err):
		return "", errNotRunning
	case err != nil || c.Kind != protocol.Attach:
		return "", err
	case c.entry.Closed && !found.Inside:
		return "", catalog.Closed(c.entry.Name)
	}
	return s.connect(ctx, c, found.ID)
}

// check reads the world, and finds who the client is.
func (s *session) check(ctx context.Context, c *client) (err error) {
	if c.entry, err = s.catalog.Lookup(ctx, c.World, time.Now()); err == nil {
		c.player, err = s.identify(ctx, s.store.Queries, c)
	}
	return err
}

func (s *session) identify(ctx context.Context, q *db.Queries, c *client) (string, error) {
	grants, err := q.GrantsAt(ctx, db.GrantsAtParams{
		ProxyID: c.World, Address: c.address, Network: c.Network, Now: s.clock.Now(),
	})
	if err != nil {
		return "", err
	}
	return identify(c.entry, grants, c.player)
}

// connect records the client's connection to an instance, unless its access has changed meanwhile.
func (s *session) connect(ctx context.Context, c *client, instanceID string) (target string, err error) {
	if !world.IsID(instanceID) {
		return "", errNotRunning
	}
	err = s.query(ctx, func() (err error) {
		if c.entry, err = s.catalog.Lookup(ctx, c.World, time.Now()); err != nil {
			return err
		}
		return s.change(ctx, func(q *db.Queries) (counted []string, err error) {
			if c.Instance == "" {
				if player, err := s.identify(ctx, q, c); err != nil || player != c.player {
					return nil, cmp.Or[error](err, errOvertaken)
				}
			}
			target, counted, err = s.open(ctx, q, c, instanceID)
			return counted, err
		})
	})
	if err != nil {
		return "", err
	}
	return target, nil
}

func (s *session) open(
	ctx context.Context, q *db.Queries, c *client, instanceID string,
) (target string, counted []string, _ error) {
	// The lock keeps an idle stop from passing this connection.
	if _, err := q.InstancesLock(ctx, []string{instanceID}); err != nil {
		return "", nil, err
	}
	row, err := q.InstanceGet(ctx, instanceID)
	i := row.Instance
	switch {
	case err != nil && !postgres.Missing(err):
		return "", nil, err
	case i.State != wire.Ready || i.ProxyID != c.World:
		return "", nil, errNotRunning
	case c.Instance != "" && !row.Build.DialsInstance(): // only a game that checks tickets may be dialled with no grant
		return "", nil, errStranger
	}
	game := cmp.Or(i.Direct, i.Connection)
	if game.Ports[c.Port] == 0 {
		return "", nil, world.Refuse(wire.Conflict, "the running game has no port %.70q; restart the world", c.Port)
	}
	visit := c.Kind == protocol.Join && row.Build.Unticketed()
	if visit && row.Build.CountsConnections() {
		counted = []string{instanceID}
	}
	return net.JoinHostPort(game.Host, strconv.Itoa(game.Ports[c.Port])), counted, q.ConnectionOpen(ctx,
		db.ConnectionOpenParams{
			GatewayID: s.hello.ID, Number: c.Number, ProxyID: c.World, InstanceID: instanceID, Network: c.Network,
			Address: c.address, Player: c.player, Visit: visit, Counted: counted != nil, Now: s.clock.Now(),
		})
}

// query runs work once it is this request's turn to use the database.
func (s *session) query(ctx context.Context, work func() error) error {
	select {
	case s.querying <- struct{}{}:
		defer func() { <-s.querying }()
		return work()
	case <-ctx.Done():
		return ctx.Err()
	}
}
