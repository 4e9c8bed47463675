package worldtest

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Realm is the proxy "realm": a town, a cave with one seat that is reached only by travel, a field and a dungeon.
type Realm struct {
	*World
	T *testing.T
}

// RealmYAML is the file of a Realm, with more keys for its town and for itself.
func RealmYAML(town, proxy string) string {
	return fmt.Sprintf(`
builds:
  - {name: game, command: [game], ports: {game: 7777/tcp}}
profiles:
  - name: mmo
    build: game
    idle: 5m
    seat_hold: 2m
    start_timeout: 1h
    zones:
      - {name: town, map: Town, %s}
      - {name: cave, map: Cave, max_players: 1, open: false}
      - {name: field, map: Field, max_players: 4}
      - {name: crypt, map: Crypt, max_players: 3, kind: dungeon}
proxies:
  - {code: realm, name: Realm, profile: mmo, %s}
`, town, proxy)
}

// NewRealm starts a Realm whose games run by themselves, for a parallel test.
func NewRealm(t *testing.T, town, proxy string, options ...Option) Realm {
	t.Parallel()
	return Realm{New(t, RealmYAML(town, proxy), append([]Option{Auto()}, options...)...), t}
}

// Visit is an admission, with the game that made it.
type Visit struct {
	wire.Admitted
	Game *Game
}

func (v Visit) Instance() string { return v.Game.Assignment.InstanceID }

func (v Visit) Save(data, position string) Message {
	return v.Game.Ask(fmt.Sprintf(`{"type":"save","scope":"player","key":%q,"visit":%d,"data":%s,"position":%s}`,
		v.Player, v.Visit, data, position))
}

func (v Visit) Leave() { v.Game.Leave(v.Admitted, "").Is("left") }

func (v Visit) Drop() {
	v.Game.Forget(v.Player, v.Visit)
	v.Game.Ask(wire.Leave{
		Header: wire.Header{Type: "leave"}, Player: v.Player, Visit: v.Visit, Reconnect: true,
	}).Is("left")
}

func (r Realm) SeatAs(c *client.Client, join wire.Join) wire.Joined {
	r.T.Helper()
	ctx, cancel := context.WithTimeout(r.T.Context(), Timeout)
	defer cancel()
	seat, err := c.Seat(ctx, "realm", join, nil)
	require.NoError(r.T, err)
	return seat
}

func (r Realm) Arrive(player string, join wire.Join) Visit {
	r.T.Helper()
	seat := r.SeatAs(r.Player(player), join)
	g := r.Game(seat.InstanceID)
	return Visit{g.Admit(seat.Ticket), g}
}

func (r Realm) Refusal(player string, join wire.Join) wire.Code {
	_, err := r.Player(player).Join(r.T.Context(), "realm", join, 0)
	return client.CodeOf(err)
}

// Tickets sends a travel with the given fields, which must succeed, and returns the game that it leads to.
func (r Realm) Tickets(from *Game, fields string) (to *Game, tickets wire.Tickets) {
	r.T.Helper()
	from.Ask(`{"type":"travel",` + fields + `}`).Is("tickets").Into(&tickets)
	for _, i := range r.Live() {
		if i.Channel == tickets.Channel {
			return r.Game(i.ID), tickets
		}
	}
	r.T.Fatalf("no live instance has the channel %s", tickets.Channel)
	return nil, tickets
}

func (r Realm) Travel(v Visit, zone, position string) Visit {
	r.T.Helper()
	to, t := r.Tickets(v.Game, fmt.Sprintf(`"players":[%q],"zone":%q,"position":%s`, v.Player, zone, position))
	v.Leave()
	return Visit{to.Admit(t.Tickets[v.Player]), to}
}

func (r Realm) Live() (live []wire.Instance) {
	for _, g := range r.Games() {
		i, err := r.Admin().Instance(r.T.Context(), g.Assignment.InstanceID)
		require.NoError(r.T, err)
		if i.State != wire.Stopped && i.State != wire.Failed {
			live = append(live, i)
		}
	}
	return live
}

func (r Realm) AwaitShards(zone string, shards int) {
	r.T.Helper()
	r.Eventually(fmt.Sprint(shards, " ready shards of ", zone), func() bool {
		return r.Count(`SELECT count(*) FROM game_server_instances WHERE zone = $1 AND ended_at IS NULL
			HAVING bool_and(state = 'ready') IS NOT FALSE UNION ALL SELECT -1 ORDER BY 1 DESC LIMIT 1`, zone) == shards
	})
	r.Advance(0) // so that they are on offer too
}

// Standing says where a player stands, without keeping their place as a join would.
func (r Realm) Standing(player string) string {
	answers, err := r.Server.Backend.Seats.Status(r.T.Context(), r.Proxy("realm").ID, player)
	require.NoError(r.T, err)
	return answers[player].Status
}
