package join

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/manager/party"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func (r *Request) players() []string {
	switch {
	case len(r.Players) > 0:
		return r.Players
	case r.Party && r.party != nil:
		return r.party.Members
	}
	return []string{r.By.ID}
}

func (r *Request) leader() string { return r.players()[0] }

// heldBy reports whether a maintenance's message is for this join. Staff pass, but not the players
// that a service seats.
func (r *Request) heldBy(maintenance string) bool {
	return maintenance != "" && r.By.Role != auth.Admin && (r.By.Role != auth.Service || len(r.Players) > 0)
}

func (r *Request) check() error {
	if len(r.Players) > 0 {
		if r.Party {
			return world.Invalid("party", "cannot be sent together with players; send one of them")
		}
		if !r.By.Staff() {
			return world.Refuse(wire.Forbidden, "only a service may name players; a party's leader sends party: true")
		}
		if err := CheckGroup(r.Players); err != nil {
			return err
		}
	}
	return cmp.Or(
		r.checkAddress(),
		world.CheckPassword(r.Password),
		world.CheckText("zone", r.Zone, world.MaxName),
		world.CheckText("character", r.Character, world.MaxName),
		world.CheckText("with", r.With, world.MaxKey),
		world.CheckText("version", r.Version, world.MaxName),
	)
}

// CheckGroup refuses a list of players that is empty, too long, or names somebody twice.
func CheckGroup(players []string) error {
	switch {
	case len(players) == 0:
		return world.Invalid("players", "is empty; name at least one")
	case len(players) > world.MaxParty:
		return world.Refuse(wire.PartyTooLarge, "a group of %d is past the limit of %d; split it",
			len(players), world.MaxParty)
	}
	for i, player := range players {
		if err := world.CheckRequired("players[]", player, world.MaxKey); err != nil {
			return err
		}
		if slices.Contains(players[:i], player) {
			return world.Invalid("players", "names %q twice; name each once", player)
		}
	}
	return nil
}

// request checks a join against the proxy, and says what to ask of Redis.
func (j *Joiner) request(ctx context.Context, e *catalog.Entry, r *Request) (*seats.Request, error) {
	r.entry = e
	switch {
	case r.quick != nil && (!r.quick.suits(e) || r.heldBy(e.Maintenance)):
		return nil, ErrUnsuitable
	case e.EndedAt != nil:
		return nil, catalog.Ended(e.Name)
	case e.Closed:
		return nil, catalog.Closed(e.Name)
	case r.heldBy(e.Maintenance):
		return nil, catalog.InMaintenance(e.Maintenance)
	}
	if err := j.readParty(ctx, r); err != nil {
		return nil, err
	}
	if err := e.CheckPlayers(r.By, r.players()); err != nil {
		return nil, err
	}
	if err := j.checkPassword(ctx, e, r); err != nil {
		return nil, err
	}
	ask, err := newRequest(e, r.players(), r.Zone, j.clock.Now())
	if err != nil {
		return nil, err
	}
	if zone, named := e.Profile.Zone(r.Zone); named && !zone.Open && !r.By.Staff() && r.trip == nil {
		return nil, notOpen(r.Zone)
	}
	if r.quick != nil {
		r.quick.limit(e, ask)
	}
	ask.Entry.By, ask.With = r.By.ID, r.With
	ask.Mate = r.With != r.leader() && party.Has(r.party, r.With)
	if r.Party {
		ask.Entry.Party, ask.Claim = true, world.PartyClaim(r.party.ID)
	}
	for i := range ask.Entry.Players {
		if i == 0 || r.Character != "" && !r.Party && r.trip == nil {
			ask.Entry.Players[i].Character = &r.Character
		}
	}
	if err := j.chooseCharacters(ctx, e, ask); err != nil {
		return nil, err
	}
	// An older version is served where it still runs, but nothing is started for it.
	ask.Entry.Version, ask.NoQueue = r.Version, r.Version != "" && r.Version != e.Build.Version
	return ask, nil
}

func (j *Joiner) checkPassword(ctx context.Context, e *catalog.Entry, r *Request) error {
	switch {
	case e.PasswordHash == "" || r.Gateway || catalog.Insider(r.By, e.Owner, e.CoOwners):
		return nil
	case r.Password == "":
		return world.Refuse(wire.PasswordRequired, "the world %q has a password; send it as password", e.Name)
	}
	return j.Passwords.Check(ctx, auth.Guess{
		ProxyID: e.ID, Hash: e.PasswordHash, Password: r.Password, Player: r.By.ID, Address: r.Address,
	})
}

func newRequest(e *catalog.Entry, players []string, zone string, now time.Time) (*seats.Request, error) {
	if _, known := e.Profile.Zone(zone); zone != "" && !known {
		names := make([]string, len(e.Profile.Zones))
		for i, z := range e.Profile.Zones {
			names[i] = z.Name
		}
		return nil, world.Invalid("zone", "%q is not in this world; choose from %s", zone, strings.Join(names, ", "))
	}
	if e.MaxPlayers > 0 && len(players) > e.MaxPlayers {
		return nil, world.Refuse(wire.PartyTooLarge, "a group of %d cannot fit in a world of %d; split it",
			len(players), e.MaxPlayers)
	}
	ask := &seats.Request{
		AccessState: e.AccessState(), Zones: e.Zones,
		First: e.Profile.FirstArea().Name, Claim: world.GroupClaim(players),
		Entry: seats.Entry{Zone: zone, Revision: e.Revision, HoldMS: e.Profile.SeatHold.Std().Milliseconds()},
	}
	ask.Describe(e.Profile, zone)
	for _, player := range players {
		ask.Entry.Players = append(ask.Entry.Players, seats.Member{ID: player, Ticket: newTicket(now)})
	}
	if e.OneArea || zone != "" {
		ask.Last = &seats.Last{Zone: ask.First}
	}
	return ask, nil
}

func notOpen(zone string) error {
	return world.Refuse(wire.ZoneNotOpen, "the zone %q is reached only by travelling there; leave out zone and with",
		zone)
}
