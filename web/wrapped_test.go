package web_test

import (
	"slices"
	"testing"

	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// withWrapped has a wrapped build, whose games report three players, obey kicks, and fail their last save.
// The game of a world called Broken exits at once.
func withWrapped(t *testing.T) *worldtest.World {
	return worldtest.New(t, `
builds:
  - name: stock
    command: [stock]
    ports: {game: 30000/udp}
    wrap:
      ready: {log: up}
      players: {joined: '^(?P<name>.+) joined', left: '^(?P<name>.+) left'}
      console: {kick: 'kick {name}'}
profiles: [{name: stock, build: stock, player_created: true, zones: [{name: main, map: Main, max_players: 8}]}]
`, worldtest.Play(func(g *worldtest.Game) error {
		kicks, drains := make(chan wire.Kick, 1), make(chan wire.Drain, 1)
		s, err := game.Connect(t.Context(), g.Assignment, game.Options{
			OnKick:  func(kick wire.Kick) { kicks <- kick },
			OnDrain: func(_ *game.Server, drain wire.Drain) { drains <- drain },
		})
		if err != nil {
			return err
		}
		defer s.Close()
		if s.Start().Proxy.Name == "Broken" {
			g.Exit("exit status 3")
			return nil
		}
		s.Ready()
		for names := []string{"<img src=x>", "..", "Sam"}; ; {
			s.SetUnticketed(wire.Unticketed{Count: len(names), Names: names})
			select {
			case kick := <-kicks:
				names = slices.DeleteFunc(names, func(name string) bool { return name == kick.Name })
			case <-drains:
				const why = "the folder is past saves.max_folder_size"
				return s.Finish(t.Context(), wire.Done{Failed: true, Reason: why})
			case <-t.Context().Done():
				return nil
			}
		}
	}))
}
