package characters_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { worldtest.Main(m) }

const worlds = `
builds: [{name: game, command: [game], ports: {game: 7777/tcp}}]
profiles:
  - name: town
    build: game
    realm: north
    zones:
      - {name: square, max_players: 10}
      - {name: docks, max_players: 10}
      - {name: crypt, kind: dungeon, max_players: 5}
  - {name: island, build: game, realm: north, player_created: true, zones: [{name: beach, max_players: 2}]}
  - {name: far, build: game, realm: south, zones: [{name: dunes, max_players: 4}]}
  - {name: plain, build: game, zones: [{name: main, max_players: 4}]}
proxies:
  - {code: town, name: Town, profile: town}
  - {code: isle, name: Isle, profile: island, owner: ann}
  - {code: far, name: Far, profile: far}
  - {code: plain, name: Plain, profile: plain}
`

type site struct {
	*worldtest.World
	t *testing.T
}

// newSite's games link and get ready by themselves, but answer no eviction.
func newSite(t *testing.T, options ...worldtest.Option) site {
	t.Parallel()
	return site{worldtest.New(t, worlds, append(options, worldtest.Play((*worldtest.Game).Linked))...), t}
}

func (s site) create(player, name string) wire.Character {
	s.t.Helper()
	c, err := s.Player(player).CreateCharacter(s.t.Context(), wire.NewCharacter{Realm: "north", Name: name})
	require.NoError(s.t, err)
	return c
}

func (s site) enter(player, proxy string, how wire.Join) worldtest.Visit {
	s.t.Helper()
	g, ticket := s.seat(player, proxy, how)
	return worldtest.Visit{Admitted: g.Admit(ticket), Game: g}
}

func (s site) seat(player, proxy string, how wire.Join) (_ *worldtest.Game, ticket string) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), worldtest.Timeout)
	defer cancel()
	seat, err := s.Player(player).Seat(ctx, proxy, how, nil)
	require.NoError(s.t, err)
	return s.Game(seat.InstanceID), seat.Ticket
}

// arrive is create and enter.
func (s site) arrive(player, name, proxy string) worldtest.Visit {
	s.t.Helper()
	s.create(player, name)
	return s.enter(player, proxy, wire.Join{Character: name})
}

// travel returns the game that the tickets are for.
func (s site) travel(from *worldtest.Game, fields string) (*worldtest.Game, wire.Tickets) {
	s.t.Helper()
	var t wire.Tickets
	from.Ask(`{"type":"travel",` + fields + `}`).Is("tickets").Into(&t)
	live, err := client.Collect(s.Admin().Instances(s.t.Context(), client.Filter{Proxy: t.ProxyID, State: wire.Ready}), 0)
	require.NoError(s.t, err)
	for _, i := range live {
		if i.Channel == t.Channel {
			return s.Game(i.ID), t
		}
	}
	s.t.Fatalf("no instance has the channel %s", t.Channel)
	return nil, t
}

func (s site) saved(v worldtest.Visit) string {
	s.t.Helper()
	save, err := s.Service().CharacterSave(s.t.Context(), v.CharacterID, 0)
	require.NoError(s.t, err)
	return string(save.Data)
}

func (s site) do(player, method, path string, body any) worldtest.Response {
	role := auth.Player
	if player == "service" {
		role = auth.Service
	}
	return s.Do(method, path, s.Token(role, player), body)
}

func refused(t *testing.T, r worldtest.Response, status int, code wire.Code) {
	t.Helper()
	require.Equal(t, fmt.Sprint(status, " ", code), fmt.Sprint(r.Status, " ", r.Problem().Code), "%s", r.Body)
}

func part(v worldtest.Visit, data string) wire.Part {
	return wire.Part{Scope: wire.ScopePlayer, Key: v.Player, Visit: v.Visit, Data: json.RawMessage(data)}
}

func chest(revision int64, data string) wire.Part {
	return wire.Part{Scope: wire.ScopeWorld, Key: "chest", Revision: revision, Data: json.RawMessage(data)}
}

func commit(parts ...wire.Part) wire.Commit {
	return wire.Commit{Header: wire.Header{Type: "commit"}, Saves: parts}
}
