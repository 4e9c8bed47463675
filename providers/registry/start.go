package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/providers"
)

// linkWithin is how many seconds a server has to link once it has its assignment.
const linkWithin = 15

// server is one that has been taken out of the pool.
type server struct {
	Address       string         `json:"address"`
	Serial        int64          `json:"serial"`
	Ports         map[string]int `json:"ports"`
	CallbackURL   string         `json:"callback_url"`
	CallbackToken string         `json:"callback_token"`
	Subject       string         `json:"subject"`
	Timeout       int            `json:"timeout"`
}

var errOutOfTime = fmt.Errorf("%w: the servers that were tried did not answer their callbacks", providers.ErrNoCapacity)

// outOfTime reports whether a further server would be used up with too little time left to call it.
func outOfTime(ctx context.Context) bool {
	deadline, ok := ctx.Deadline()
	return ok && time.Until(deadline) < callbackTimeout
}

// take removes the best match from the pool.
func (p *Provider) take(ctx context.Context, q *db.Queries, f filter) (s server, err error) {
	row, err := q.RegistryTake(ctx, f.lines(), encodeAttributes(f.attributes), p.backend.Clock.Now())
	if err != nil {
		return s, err
	}
	if row == nil {
		return s, fmt.Errorf("%w: no registered server has the region and attributes", providers.ErrNoCapacity)
	}
	return s, json.Unmarshal(row, &s)
}

// Start implements providers.Provider. The assignment reaches one server at most.
func (p *Provider) Start(
	ctx context.Context, id string, b providers.Build, a providers.Assignment,
) (c providers.Container, err error) {
	if !p.Fits(b) {
		return c, fmt.Errorf("%w: build %q has no `registry`; give it one", providers.ErrRefused, b.Name)
	}
	f := filter{provider: p.options.Name, attributes: b.Registry.Attributes}
	if b.Region != "" {
		f.region = &b.Region
	}
	for {
		// A server with no callback is claimed as it is taken, so that no keep-alive finds it in neither place.
		var s server
		err = p.backend.Store.Tx(ctx, func(q *db.Queries) (err error) {
			if s, err = p.take(ctx, q, f); err == nil && s.CallbackURL == "" {
				c, err = p.claim(ctx, q, s, id, a)
			}
			return err
		})
		if err != nil || s.CallbackURL == "" {
			return c, err
		}
		if _, err = p.call(ctx, s, encode(a)); err == nil {
			return p.claim(context.WithoutCancel(ctx), p.backend.Store.Queries, s, id, a)
		} else if !errors.Is(err, errNotDialled) {
			return c, fmt.Errorf("%w: the callback of %s %w", providers.ErrPassedOver, s.Address, err)
		} else if outOfTime(ctx) {
			return c, errOutOfTime
		}
	}
}

func (p *Provider) claim(
	ctx context.Context, q *db.Queries, s server, id string, a providers.Assignment,
) (providers.Container, error) {
	claim := db.RegistryClaimParams{
		// The serial tells it from the next server at that address.
		ProviderID: fmt.Sprintf("%s#%d", s.Address, s.Serial),
		Provider:   p.options.Name, ContainerID: id, InstanceID: a.InstanceID,
		Address: s.Address, Ports: encode(s.Ports), Subject: s.Subject, LinkWithin: linkWithin,
	}
	if s.CallbackURL == "" { // it hears at its next keep-alive
		claim.Assignment, claim.LinkWithin = encode(a), s.Timeout+linkWithin
	}
	row, err := q.RegistryClaim(ctx, claim)
	if err != nil {
		return providers.Container{}, err
	}
	return containerOf(row)
}
