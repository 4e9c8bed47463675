package wrapper_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/querytest"
	"github.com/worldtree/worldtree/providers"
)

func TestAGameThatIsQueriedAndTakesRCON(t *testing.T) {
	t.Parallel()
	// Of these, RakNet's ping gives no names.
	for protocol, named := range map[string]bool{
		providers.QueryA2S: true, providers.QueryMinecraft: true, providers.QueryRakNet: false,
	} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			command, err := json.Marshal(querytest.Server(t, protocol, "{port.game}", "{port.admin}", "{rcon.password}"))
			require.NoError(t, err)
			s := newSite(t, fmt.Sprintf(`
builds:
  - name: game
    command: %s
    ports: {game: 7777/tcpudp, admin: 7778/tcp}
    wrap:
      ready: {query: true}
      players: {query: {protocol: %s, port: game}}
      console: {rcon: admin, announce: 'say {message}', kick: 'kick {name}'}
      stop: {console: stop}
profiles: [{name: plain, build: game, zones: [{name: main, max_players: 4}]}]
proxies: [{code: home, name: Home, profile: plain}]`, command, protocol))

			// The client does not redial, so the game must be listening when the seat is given.
			seat := s.Seat("ann", "home")
			client := querytest.Client(t, protocol, strconv.Itoa(seat.Connection.Ports["game"]), "ann")
			ann := querytest.Start(t, client).Await("welcome")
			s.AwaitPlayers("home", 1)
			require.NoError(t, s.Admin().Announce(t.Context(), "home", "Closing soon"))
			ann.Await("Closing soon")

			if named {
				s.Eventually("the player's name", func() bool {
					return s.Count(`SELECT count(*) FROM unticketed_names WHERE name = 'ann'`) == 1
				})
				require.NoError(t, s.Admin().KickUnticketed(t.Context(), "home", "ann", ""))
			} else {
				ann.Kill()
			}
			s.awaitOutput(seat, "left ann\n")
			s.AwaitPlayers("home", 0)

			// The game exits on stop without an answer, which must not bring a signal or pass for a crash.
			require.True(t, s.archive("home").Saved)
			require.Contains(t, s.output(seat), "console stop\n")
			require.NotContains(t, s.output(seat), "could not send")
		})
	}
}
