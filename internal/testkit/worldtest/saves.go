package worldtest

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// TerrainPath is where a game keeps a binary save.
const TerrainPath = "/v1/link/saves/world/terrain"

// Terrain is a binary save that differs by its seed.
func Terrain(seed string) []byte { return bytes.Repeat([]byte("\x00\xff"+seed), 200_000) }

// PutTerrain uploads a game's save to TerrainPath.
func (w *World) PutTerrain(g *Game, revision int64, body []byte, headers ...string) Response {
	return w.Do("PUT", fmt.Sprint(TerrainPath, "?revision=", revision), g.Assignment.Token, body, headers...)
}

// ReadSave reads a save, given as "scope/key", as an admin.
func (w *World) ReadSave(proxy, save string) string {
	answer := w.Do("GET", "/v1/proxies/"+proxy+"/saves/"+save, w.Token(auth.Admin, "admin"), nil)
	return strings.TrimSpace(string(answer.Body))
}

// PlayOnce runs one collection of "home", in which ada leaves with a save, and returns its id.
func (w *World) PlayOnce(save string, play func(*Game, wire.Admitted)) string {
	g, seat := w.Wake("ada", "home")
	id, ada := *w.Proxy("home").CollectionID, g.Admit(seat.Ticket)
	play(g, ada)
	g.Leave(ada, save).Is("left")
	w.Archive("home")
	g.Expect("drain")
	g.Done()
	w.AwaitProxy("home", wire.Sleeping)
	return id
}
