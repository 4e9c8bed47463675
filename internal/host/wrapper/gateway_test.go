package wrapper_test

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/cli/starter"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// A stock client dials one address, with no call to the API, before and after a sleep, a restart and a move.
func TestAStockClientWakesItsWorldAtALastingAddress(t *testing.T) {
	for game, play := range map[string]func(s *site, address, name string) (leave func()){
		"minetest": func(s *site, address, name string) func() {
			host, port, _ := net.SplitHostPort(address)
			player := spawn(s.t, nil, minetestClient(s.t, host, port, name)...)
			return func() { s.leaveMinetest("minetest", player) }
		},
		"openttd": func(s *site, address, name string) func() {
			player := spawn(s.t, nil, openTTDClient(s.t, address, name)...)
			return func() { kill(player); s.AwaitPlayers("openttd", 0) }
		},
	} {
		t.Run(game, func(t *testing.T) {
			stock := starter.Game{Name: game, Stock: game, Gateway: true}
			program, _ := stock.Program()
			need(t, program)
			worlds, err := stock.Worlds()
			require.NoError(t, err)
			s := hostsSite(t, string(worlds), game, worldtest.Gateway())
			s.host("east")
			west := s.host("west")
			spawn(t, []string{"WORLDTREE_URL=" + s.URL, "WORLDTREE_TOKEN=" + s.Token(auth.Gateway, "edge")},
				"worldtree", "gateway", "--bind", s.Site().Host)
			s.AwaitGateway("edge", func(g wire.Gateway) bool { return g.Listening > 0 })
			address := s.Proxy(game).Address

			leave := play(s, address, "ann")
			s.AwaitPlayers(game, 1)
			leave()
			s.Eventually("the world to fall asleep", func() bool {
				s.Advance(time.Minute)
				return s.Proxy(game).State != wire.Running
			})
			require.Equal(t, "idle", s.archived(s.History(game)[0].ID).Reason)

			s.runOn(game, "west")
			s.Restart()
			s.Eventually("the links to be back", func() bool {
				return strings.Count(s.Log(), "a gateway has connected") > 1 && strings.Count(s.Log(), `connected" host=west`) > 1
			})
			leave = play(s, address, "bob")
			s.AwaitPlayers(game, 1)
			require.DirExists(t, west+"/folders")
			leave()
			require.True(t, s.archive(game).Saved)
			if game == "minetest" {
				require.Equal(t, "ann,bob", query(t, s.folder(game), "world/players.sqlite", "SELECT group_concat(name) FROM (SELECT name FROM player ORDER BY name)"))
			}
		})
	}
}
