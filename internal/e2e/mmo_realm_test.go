package e2e_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// realm is the proxy "realm": a town, a cave with one seat that is reached only by travel, a field and a dungeon.
type realm struct {
	*worldtest.World
	t *testing.T
}

func realmYAML(town, proxy string) string {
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

func newRealm(t *testing.T, town, proxy string, options ...worldtest.Option) realm {
	t.Parallel()
	return realm{worldtest.New(t, realmYAML(town, proxy), append([]worldtest.Option{worldtest.Auto()}, options...)...), t}
}

// stay is a visit, with the game that it is in.
type stay struct {
	wire.Admitted
	game *worldtest.Game
}

func (s stay) instance() string { return s.game.Assignment.InstanceID }

func (s stay) save(data, position string) worldtest.Message {
	return s.game.Ask(fmt.Sprintf(`{"type":"save","scope":"player","key":%q,"visit":%d,"data":%s,"position":%s}`, s.Player, s.Visit, data, position))
}

func (s stay) leave() { s.game.Leave(s.Admitted, "").Is("left") }

func (s stay) drop() {
	s.game.Forget(s.Player, s.Visit)
	s.game.Ask(wire.Leave{Header: wire.Header{Type: "leave"}, Player: s.Player, Visit: s.Visit, Reconnect: true}).Is("left")
}

func (r realm) seatAs(c *client.Client, join wire.Join) wire.Joined {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), worldtest.Timeout)
	defer cancel()
	seat, err := c.Seat(ctx, "realm", join, nil)
	require.NoError(r.t, err)
	return seat
}

func (r realm) enter(player string, join wire.Join) stay {
	r.t.Helper()
	seat := r.seatAs(r.Player(player), join)
	g := r.Game(seat.InstanceID)
	return stay{g.Admit(seat.Ticket), g}
}

func (r realm) refusal(player string, join wire.Join) wire.Code {
	_, err := r.Player(player).Join(r.t.Context(), "realm", join, 0)
	return client.CodeOf(err)
}

// tickets sends a travel with the given fields, which must succeed, and returns the game that it leads to.
func (r realm) tickets(from *worldtest.Game, fields string) (to *worldtest.Game, tickets wire.Tickets) {
	r.t.Helper()
	from.Ask(`{"type":"travel",` + fields + `}`).Is("tickets").Into(&tickets)
	for _, i := range r.live() {
		if i.Channel == tickets.Channel {
			return r.Game(i.ID), tickets
		}
	}
	r.t.Fatalf("no live instance has the channel %s", tickets.Channel)
	return nil, tickets
}

func (r realm) travel(s stay, zone, position string) stay {
	r.t.Helper()
	to, t := r.tickets(s.game, fmt.Sprintf(`"players":[%q],"zone":%q,"position":%s`, s.Player, zone, position))
	s.leave()
	return stay{to.Admit(t.Tickets[s.Player]), to}
}

func (r realm) live() (live []wire.Instance) {
	for _, g := range r.Games() {
		i, err := r.Admin().Instance(r.t.Context(), g.Assignment.InstanceID)
		require.NoError(r.t, err)
		if i.State != wire.Stopped && i.State != wire.Failed {
			live = append(live, i)
		}
	}
	return live
}

func (r realm) awaitShards(zone string, shards int) {
	r.t.Helper()
	r.Eventually(fmt.Sprint(shards, " ready shards of ", zone), func() bool {
		return r.Count(`SELECT count(*) FROM game_server_instances WHERE zone = $1 AND ended_at IS NULL HAVING bool_and(state = 'ready') IS NOT FALSE UNION ALL SELECT -1 ORDER BY 1 DESC LIMIT 1`, zone) == shards
	})
	r.Advance(0) // so that they are on offer too
}

// standing says where a player stands, without keeping their place as a join would.
func (r realm) standing(player string) string {
	answers, err := r.Server.Backend.Seats.Status(r.t.Context(), r.Proxy("realm").ID, player)
	require.NoError(r.t, err)
	return answers[player].Status
}
