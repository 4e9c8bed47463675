package game

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/netip"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	defaultOfferTimeout = time.Minute
	// pollEvery is the most that a server with no callback lets an assignment wait.
	pollEvery = time.Second
	// callbackTimeout is how long a manager takes over a callback, at most.
	callbackTimeout = 5 * time.Second
)

// Offer describes a game server that the manager did not start. URL, Token and Address are required.
type Offer struct {
	// URL is the manager's, and Token one with the role registry.
	URL, Token string
	// Address is the ip:port at which players reach this server.
	Address string
	// Priority orders the servers: 0 is allocated first.
	Priority   int
	Region     string
	Attributes map[string]string
	// Ports are the server's ports by name. "game" defaults to that of Address.
	Ports map[string]int

	// Callback is the host:port at which the manager reaches this server to assign it.
	// Without one, no port is opened, and the assignment comes with a keep-alive.
	Callback string
	// Bind is the host on which the callback listens. It defaults to that of Callback.
	Bind string

	// Timeout is how long the offer outlasts its last keep-alive: whole seconds, 60 by default.
	Timeout time.Duration
	// KeepAlive is the longest pause between keep-alives. It defaults to a third of Timeout
	// and, without a callback, to at most a second.
	KeepAlive time.Duration

	// Logger defaults to slog.Default.
	Logger *slog.Logger
	// HTTPClient calls the manager. Set it to trust a private certificate authority.
	HTTPClient *http.Client
}

// RunRegistered is the whole life of a server that registers itself. It offers the server, calls serve
// for the instance that it is assigned as Run does, and offers it again when that has returned.
// It ends with the first error of serve or refusal of the offer, or with nil when ctx does.
func RunRegistered(ctx context.Context, offer Offer, serve func(context.Context, Instance) error) error {
	r, err := newRegistrant(offer, func(payload json.RawMessage) bool {
		_, ok := assignmentOf(payload)
		return ok
	})
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		payload, err := r.await(ctx)
		if err != nil {
			if ctx.Err() != nil {
				return nil
			}
			return err
		}
		first, _ := assignmentOf(payload)
		err = runAll(ctx, Instance{Assignment: first, ports: r.Ports}, serve)
		if errors.Is(err, errToken) {
			r.Logger.Warn("the manager took its assignment back; registering again")
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Register offers the server once, keeps the offer alive through outages, and returns the payload
// that it was allocated with. It is for games that use the manager only as an allocator. If ctx ends
// first, it deregisters. The offer needs a Callback, since a keep-alive brings only assignments.
func Register(ctx context.Context, offer Offer) (payload json.RawMessage, err error) {
	if offer.Callback == "" {
		return nil, errors.New("without a callback an allocation looks like an expiry; " +
			"give the offer a Callback, or use RunRegistered")
	}
	r, err := newRegistrant(offer, func(json.RawMessage) bool { return true })
	if err != nil {
		return nil, err
	}
	return r.await(ctx)
}

func assignmentOf(payload json.RawMessage) (a wire.Assignment, ok bool) {
	if json.Unmarshal(payload, &a) != nil {
		return a, false
	}
	_, err := linkURL(a.URL)
	return a, err == nil && a.Token != ""
}

// registrant is an Offer with its defaults filled in.
type registrant struct {
	Offer
	wants func(payload json.RawMessage) bool
}

func newRegistrant(o Offer, wants func(json.RawMessage) bool) (*registrant, error) {
	address, err := netip.ParseAddrPort(o.Address)
	if err != nil || address.Port() == 0 || address.Addr().IsUnspecified() {
		return nil, fmt.Errorf("the address is %.100q; "+
			"it must be the IP address and port that players reach, such as 203.0.113.7:7777", o.Address)
	}
	if _, err := linkURL(o.URL); err != nil {
		return nil, err
	}
	o.Timeout = cmp.Or(o.Timeout, defaultOfferTimeout)
	if o.Timeout < time.Second || o.Timeout%time.Second != 0 {
		return nil, fmt.Errorf("the timeout is %s; it must be whole seconds, and at least one", o.Timeout)
	}
	if o.KeepAlive < 0 || o.KeepAlive >= o.Timeout {
		return nil, fmt.Errorf("the pause between keep-alives is %s; it must be between 0 and the timeout, %s",
			o.KeepAlive, o.Timeout)
	}
	if o.Callback == "" {
		o.KeepAlive = cmp.Or(o.KeepAlive, min(o.Timeout/3, pollEvery))
	}
	o.KeepAlive = cmp.Or(o.KeepAlive, o.Timeout/3)
	ports := map[string]int{"game": int(address.Port())}
	maps.Copy(ports, o.Ports)
	o.Ports, o.Logger, o.HTTPClient = ports, cmp.Or(o.Logger, slog.Default()), cmp.Or(o.HTTPClient, registryClient)
	return &registrant{Offer: o, wants: wants}, nil
}

// await keeps the server in the pool until it has a payload, and never leaves it there afterwards.
func (r *registrant) await(ctx context.Context) (json.RawMessage, error) {
	if r.Callback == "" {
		return r.keepOffered(ctx, nil)
	}
	c, err := openCallback(ctx, r.Callback, r.Bind, r.wants)
	if err != nil {
		return nil, err
	}
	offering, accepted := context.WithCancel(ctx)
	defer accepted()
	go c.serve(accepted)
	_, err = r.keepOffered(offering, &wire.Callback{URL: c.url, Token: c.token})
	if payload, ok := c.close(); ok {
		return payload, nil
	}
	return nil, err
}

// keepOffered registers and keeps alive until a keep-alive brings a payload, or ctx ends.
func (r *registrant) keepOffered(ctx context.Context, callback *wire.Callback) (json.RawMessage, error) {
	for registered, failures := false, 0; ; {
		var payload json.RawMessage
		var err error
		// A call is left to finish, or a registration could land after the deregistration.
		calling, cancel := withExitGrace(ctx)
		if registered {
			registered, payload, err = r.keepAlive(calling)
		} else if err = r.register(calling, callback); err == nil {
			registered = true
			r.Logger.Info("registered", "address", r.Address)
		}
		cancel()

		pause := r.KeepAlive
		switch {
		case callback == nil && payload != nil && r.wants(payload):
			return payload, nil
		case isPermanent(err):
			return nil, fmt.Errorf("register %s: %w", r.Address, err)
		case err != nil:
			if failures%20 == 0 && ctx.Err() == nil {
				r.Logger.Warn("the manager is unreachable; trying again", "error", err)
			}
			pause = min(firstRetry<<min(failures, 10), maxRetry, pause)
			failures++
		case !registered && callback != nil:
			// A server leaves the pool before it is called back, so the call may be on its way.
			// Registering now would tell the manager that the server it assigned has ended.
			failures, pause = 0, callbackTimeout*4/3 // the jitter takes up to a quarter
		case !registered:
			failures, pause = 0, 0
		default:
			failures = 0
		}
		select {
		case <-time.After(pause - rand.N(pause/4+1)):
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			r.deregister(ctx)
			return nil, ctx.Err()
		}
	}
}
