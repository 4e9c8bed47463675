package starter

import (
	"bytes"
	"embed"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// stock is a game that the wrapper runs unchanged. Its build is in stock/NAME.tmpl.
type stock struct {
	title, port string
	// program is its server, which Debian's packages install. With none, the user gives the command.
	program, packages string
}

var stocks = map[string]stock{
	"minetest": {"Minetest", "30000/udp", "/usr/lib/minetest/minetestserver", "minetest-server"},
	"openttd":  {"OpenTTD", "3979/tcpudp", "/usr/games/openttd", "openttd openttd-opengfx"},
	"agones":   {title: usualName, port: usualPort},
}

var (
	//go:embed stock.tmpl
	stockTemplate string
	//go:embed stock
	stockBuilds embed.FS
)

// Stocks lists what Game.Stock may be.
func Stocks() []string { return slices.Sorted(maps.Keys(stocks)) }

// Program names the game's server, and the Debian packages that install it, if any do.
func (g Game) Program() (program, packages string) {
	if len(g.Command) > 0 {
		return g.Command[0], ""
	}
	return stocks[g.Stock].program, stocks[g.Stock].packages
}

// stockWorlds returns the template of a stock game, and its usual port.
func (g Game) stockWorlds() (template, port string, err error) {
	s, known := stocks[g.Stock]
	switch {
	case !known:
		return "", "", fmt.Errorf("--game %.60q is unknown; choose from %s, or wrap it yourself (docs/your-game.md)",
			g.Stock, strings.Join(Stocks(), ", "))
	case s.program == "" && len(g.Command) == 0:
		return "", "", fmt.Errorf("--game %s needs your game's command; put it after --", g.Stock)
	case s.program != "" && len(g.Command) > 0:
		return "", "", fmt.Errorf("--game %s has its own command; remove the one after --, and edit the file", g.Stock)
	case s.program != "" && g.Port != "":
		return "", "", fmt.Errorf("--game %s has its own port, and each world is given a free one; "+
			"remove --port", g.Stock)
	}
	build, err := stockBuilds.ReadFile("stock/" + g.Stock + ".tmpl")
	if g.Gateway {
		build = bytes.Replace(build, []byte("# gateway:"), []byte("gateway:"), 1)
	}
	return strings.Replace(stockTemplate, "$BUILD", string(build), 1), s.port, err
}
