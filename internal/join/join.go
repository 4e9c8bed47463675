// Package join finds players a seat: it checks who may come, asks Redis, and waits.
package join

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/worldtree/worldtree/internal/auth"
	"github.com/worldtree/worldtree/internal/catalog"
	"github.com/worldtree/worldtree/internal/party"
	"github.com/worldtree/worldtree/internal/seats"
	"github.com/worldtree/worldtree/internal/store"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Joiner serves joins.
type Joiner struct {
	*catalog.Catalog
	Passwords *auth.Passwords
	// Stopping is closed when the replica stops, which ends every wait.
	Stopping <-chan struct{}
}

// Request is one call to join.
type Request struct {
	wire.Join
	By             auth.Caller
	Address, Proxy string
	Wait           time.Duration

	// party is the one in whose name the join is made, if any, as last read.
	party *wire.Party
}

// Join holds a seat or a place in the queue. A refused join changes nothing and wakes nothing.
func (j *Joiner) Join(ctx context.Context, r Request) (wire.Joined, error) {
	if err := r.check(); err != nil {
		return wire.Joined{}, err
	}
	id, err := j.ID(ctx, r.Proxy)
	if err != nil {
		return wire.Joined{}, err
	}
	answer, err := j.seat(ctx, id, &r)
	joined := answer.Joined()
	if len(r.Players) > 0 && answer.Status == wire.StatusReady {
		if joined.Tickets = answer.Tickets; joined.Tickets == nil {
			joined.Tickets = map[string]string{r.leader(): answer.Ticket}
		}
	}
	return joined, err
}

func (j *Joiner) seat(ctx context.Context, id string, r *Request) (seats.Answer, error) {
	try := func() (seats.Answer, error) {
		answer, err := j.attemptWith(ctx, id, j.seatsFor(r), func(e *catalog.Entry) (*seats.Request, error) { return j.request(ctx, e, r) })
		if world.CodeOf(err) == wire.PasswordRequired && !r.Party && r.Character == "" {
			return j.given(ctx, id, r.By.ID, err)
		}
		return answer, err
	}
	for deadline := time.Now().Add(r.Wait); ; {
		answer, err := j.repeat(ctx, id, r.leader(), time.Until(deadline), try)
		// A member who left has cost the party its place. The others queue again.
		if !errors.Is(err, errCancelled) || !r.Party || r.party == nil || !j.parties().Changed(ctx, r.party, r.By.ID) {
			return answer, err
		}
	}
}

// GiveUp frees the places and held seats of the caller, or of the players that a service names.
func (j *Joiner) GiveUp(ctx context.Context, r Request) error {
	if err := r.check(); err != nil {
		return err
	}
	id, err := j.ID(ctx, r.Proxy)
	if err == nil {
		_, err = j.Lookup(ctx, id, time.Time{})
	}
	if err != nil {
		return err
	}
	return j.Seats.Cancel(ctx, id, r.players()...)
}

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
		return world.Refuse(wire.PartyTooLarge, "a group of %d is past the limit of %d; split it", len(players), world.MaxParty)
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
	switch {
	case e.EndedAt != nil:
		return nil, catalog.Ended(e.Name)
	case e.Closed:
		return nil, world.Refuse(wire.ProxyClosed, "the world %q is closed to joins; try again when its owner opens it", e.Name)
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
	ask, err := newRequest(e, r.players(), r.Zone)
	if err != nil {
		return nil, err
	}
	if zone, named := e.Profile.Zone(r.Zone); named && !zone.Open && !r.By.Staff() {
		return nil, notOpen(r.Zone)
	}
	ask.Entry.By, ask.With = r.By.ID, r.With
	ask.Mate = r.With != r.leader() && party.Has(r.party, r.With)
	if r.Party {
		ask.Entry.Party, ask.Claim = true, world.PartyClaim(r.party.ID)
	}
	for i := range ask.Entry.Players {
		if i == 0 || r.Character != "" && !r.Party {
			ask.Entry.Players[i].Character = &r.Character
		}
	}
	// An older version is served where it still runs, but nothing is started for it.
	ask.Entry.Version, ask.NoQueue = r.Version, r.Version != "" && r.Version != e.Build.Version
	return ask, nil
}

func (j *Joiner) checkPassword(ctx context.Context, e *catalog.Entry, r *Request) error {
	switch {
	case e.PasswordHash == "" || catalog.Insider(r.By, e.Owner):
		return nil
	case r.Password == "":
		return world.Refuse(wire.PasswordRequired, "the world %q has a password; send it as password", e.Name)
	}
	return j.Passwords.Check(ctx, auth.Guess{ProxyID: e.ID, Hash: e.PasswordHash, Password: r.Password, Player: r.By.ID, Address: r.Address})
}

func newRequest(e *catalog.Entry, players []string, zone string) (*seats.Request, error) {
	if _, known := e.Profile.Zone(zone); zone != "" && !known {
		names := make([]string, len(e.Profile.Zones))
		for i, z := range e.Profile.Zones {
			names[i] = z.Name
		}
		return nil, world.Invalid("zone", "%q is not in this world; choose from %s", zone, strings.Join(names, ", "))
	}
	if e.MaxPlayers > 0 && len(players) > e.MaxPlayers {
		return nil, world.Refuse(wire.PartyTooLarge, "a group of %d cannot fit in a world of %d; split it", len(players), e.MaxPlayers)
	}
	ask := &seats.Request{
		Terms: e.Terms(), Zones: e.Zones, First: e.Profile.FirstArea().Name, Claim: world.GroupClaim(players),
		Entry: seats.Entry{Zone: zone, Revision: e.Revision, HoldMS: e.Profile.SeatHold.Std().Milliseconds()},
	}
	for _, player := range players {
		ask.Entry.Players = append(ask.Entry.Players, seats.Member{ID: player, Ticket: newTicket()})
	}
	if e.OneArea || zone != "" {
		ask.Last = &seats.Last{Zone: ask.First}
	}
	return ask, nil
}

func newTicket() string {
	var secret [24]byte
	_, _ = rand.Read(secret[:]) // never fails
	return base64.RawURLEncoding.EncodeToString(secret[:])
}

func notOpen(zone string) error {
	return world.Refuse(wire.ZoneNotOpen, "the zone %q is reached only by travelling there; leave out zone and with", zone)
}

// asker says what to ask of Redis, given the proxy as it now is, or refuses.
type asker func(*catalog.Entry) (*seats.Request, error)

// seater runs the join's script.
type seater func(ctx context.Context, proxyID string, ask *seats.Request) (seats.Answer, error)

// attempt asks once. For a running world whose entry is cached, that is one script and no query.
func (j *Joiner) attempt(ctx context.Context, id string, asker asker) (seats.Answer, error) {
	return j.attemptWith(ctx, id, j.Seats.Join, asker)
}

func (j *Joiner) attemptWith(ctx context.Context, id string, seat seater, asker asker) (seats.Answer, error) {
	began := time.Now()
	e, err := j.Lookup(ctx, id, time.Time{})
	for tries := 0; err == nil && tries < 5; tries++ {
		ask, refusal := asker(e)
		if refusal == nil {
			answer, err := j.run(ctx, e, seat, ask)
			if err != nil || answer.Status != seats.Stale {
				return answer, err
			}
			e, err = j.Lookup(ctx, id, time.Now())
			if err != nil {
				return answer, err
			}
			continue
		}
		// A refusal never reaches the script, so nothing else would notice that its entry is out of date.
		if code := world.CodeOf(refusal); code == wire.RateLimited || code == wire.Unavailable || !e.Read.Before(began) {
			return seats.Answer{}, refusal
		}
		cached := e
		if e, err = j.Lookup(ctx, id, began); err == nil && e.Revision == cached.Revision && world.CodeOf(refusal) == wire.WrongPassword {
			return seats.Answer{}, refusal // one guess is counted once
		}
	}
	return seats.Answer{}, cmp.Or[error](err, &world.Refusal{Code: wire.Unavailable, Detail: "the world keeps being changed; try again shortly", RetryAfter: time.Second})
}

func (j *Joiner) run(ctx context.Context, e *catalog.Entry, seat seater, ask *seats.Request) (seats.Answer, error) {
	answer, err := seat(ctx, e.ID, ask)
	if err == nil && answer.Status == seats.Where {
		if ask.Last, err = j.lastArea(ctx, e.ID, ask.Entry.Players[0]); err == nil {
			answer, err = seat(ctx, e.ID, ask)
		}
	}
	switch {
	case err != nil:
		return answer, err
	case answer.Unseen:
		return answer, j.Mark(ctx, e.ID)
	}
	return answer, refusal(e, ask, answer)
}

func (j *Joiner) lastArea(ctx context.Context, proxyID string, who seats.Member) (*seats.Last, error) {
	row, err := j.Store.LastArea(ctx, proxyID, who.ID, *cmp.Or(who.Character, new("")))
	if store.Missing(err) {
		err = nil
	}
	return &seats.Last{Zone: row.Area, Instance: *cmp.Or(row.InstanceID, new(""))}, err
}

// refusal puts the script's refusals into words.
func refusal(e *catalog.Entry, ask *seats.Request, answer seats.Answer) error {
	switch answer.Status {
	case seats.Private:
		return world.Refuse(wire.Forbidden, "%q is in a dungeon, which only their party may enter", ask.With)
	case seats.NotOpen:
		return notOpen(answer.Zone)
	case seats.TooLarge:
		zone, _ := e.Profile.Zone(answer.Zone)
		return world.Refuse(wire.PartyTooLarge, "a group of %d cannot fit in zone %q, whose instances hold %d; split it", len(ask.Entry.Players), zone.Name, zone.MaxPlayers)
	case seats.None:
		if !ask.NoQueue {
			return world.Refuse(wire.VersionMismatch, "zone %q still runs an earlier version than %q; try again when it has emptied and changed", answer.Zone, ask.Entry.Version)
		}
		return world.Refuse(wire.VersionMismatch, "the world runs version %q, not %q; update the game", e.Build.Version, ask.Entry.Version)
	}
	return nil
}
