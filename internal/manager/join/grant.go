package join

import (
	"context"
	"net/netip"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// GrantLife is how long a player has to dial the gateway after a join, or after their last connection has ended.
const GrantLife = 10 * time.Minute

func (r *Request) checkAddress() error {
	if r.Join.Address == "" {
		return nil
	}
	if !r.By.Staff() {
		return world.Refuse(wire.Forbidden, "only a service may name an address; leave it out")
	}
	if _, err := netip.ParseAddr(r.Join.Address); err != nil {
		return world.Invalid("address", "is not an IP address; write one with no brackets or port, such as 203.0.113.7")
	}
	return nil
}

// grant lets the address from which a join came connect through the gateway as its player.
// A party's members get theirs by their own joins, and those whom a service names by the address that it gives.
func (j *Joiner) grant(ctx context.Context, r *Request) error {
	e := r.entry
	if e.Build.Gateway == nil || e.Build.DialsInstance() || r.Gateway {
		return nil
	}
	players, address := []string{r.By.ID}, r.Address
	if len(r.Players) > 0 {
		players, address = r.Players, ""
	}
	if named, err := netip.ParseAddr(r.Join.Address); err == nil {
		address = auth.AddressKey(named.WithZone(""))
	}
	if address == "" {
		return nil
	}
	return j.store.GrantsPut(ctx, db.GrantsPutParams{
		ProxyID: e.ID, Address: address, Players: players,
		Revision: e.Revision, ExpiresAt: j.clock.Now().Add(GrantLife),
	})
}

// noteUnticketed records a seat in a game that opens no visits, for the lists of recent players and visited worlds.
func (j *Joiner) noteUnticketed(ctx context.Context, r *Request, answer seats.Answer) error {
	if answer.Status != wire.StatusReady || !r.entry.Build.Unticketed() || r.Anonymous {
		return nil
	}
	return j.store.UnticketedJoinsPut(ctx, r.entry.ID, j.clock.Now(), r.players())
}
