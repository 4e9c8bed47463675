// Package starter writes the first worlds.yaml of a game. It does no I/O.
package starter

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
)

// SchemaName is the file beside a worlds.yaml that its first line points editors to.
const SchemaName = "worlds.schema.json"

const (
	usualName = "My Game"
	usualPort = "7777/udp"
)

// ownTemplate is for a game on the link. Every template has its blanks as $NAME.
//
//go:embed worlds.tmpl
var ownTemplate string

// Game is what a user says of theirs.
type Game struct {
	Name string
	// Port is written like 7777/udp. It may be empty.
	Port string
	// Command starts its server. With none, and no Stock, the game is the demo.
	Command []string
	// Stock names a game that the wrapper runs, from Stocks. It may be empty.
	Stock string
	// Gateway puts a Stock game behind the gateway.
	Gateway bool
}

// IsDemo reports whether the game is the demo.
func (g Game) IsDemo() bool {
	return g.Stock == "" && (len(g.Command) == 0 || providers.Build{Command: g.Command}.IsDemo())
}

// DefaultName is the Name of a game that was given none.
func (g Game) DefaultName() string { return cmp.Or(stocks[g.Stock].title, usualName) }

// Code names the game's build, profile and proxy.
func (g Game) Code() string {
	words := strings.FieldsFunc(strings.ToLower(g.Name), func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < '0' || c > '9')
	})
	code := strings.Join(words, "-")
	// 30 is too short for an id, which a code must not look like.
	return cmp.Or(strings.TrimRight(code[:min(len(code), 30)], "-"), "game")
}

// Worlds returns the game's worlds.yaml, which the parser has accepted.
func (g Game) Worlds() ([]byte, error) {
	if err := world.CheckRequired("--name", g.Name, world.MaxName); err != nil {
		return nil, err
	}
	template, command, defaultPort, url := ownTemplate, g.Command, usualPort, "{host}:{port.game}"
	if len(command) == 0 {
		command = []string{"worldtree", "demo"}
	}
	if g.IsDemo() {
		defaultPort, url = "7777/tcp", "ws://"+url
	}
	if g.Stock != "" {
		var err error
		if template, defaultPort, err = g.stockWorlds(); err != nil {
			return nil, err
		}
	} else if g.Gateway {
		return nil, errors.New("--gateway goes with --game; for your own game, see docs/gateway.md")
	}
	var port providers.Port
	if err := port.UnmarshalText([]byte(cmp.Or(g.Port, defaultPort))); err != nil {
		return nil, fmt.Errorf("--port %w", err)
	}
	if g.IsDemo() && port.Protocol == "udp" {
		return nil, errors.New("--port is for UDP, and the demo speaks TCP; " +
			"give your own game's command after --, or leave --port out")
	}
	var args []string
	for _, arg := range command {
		if !utf8.ValidString(arg) {
			return nil, fmt.Errorf("%.60q in the command is not valid UTF-8; encode it as UTF-8", arg)
		}
		args = append(args, quote(arg))
	}
	text := []byte(strings.NewReplacer(
		"$SCHEMA", SchemaName, "$CODE", quote(g.Code()), "$NAME", quote(g.Name), "$URL", quote(url),
		"$COMMAND", strings.Join(args, ", "), "$PORT", fmt.Sprintf("%d/%s", port.Number, port.Protocol),
	).Replace(template))
	if _, err := config.ParseWorlds("worlds.yaml", text); err != nil {
		return nil, fmt.Errorf("nothing was written, since the file would be refused:\n%w", err)
	}
	return text, nil
}

var (
	plainText = regexp.MustCompile(`^(\./|/|--)?[A-Za-z][\w./=-]*( [\w.-]+)*$`)
	// Some reader of YAML takes each of these for other than text.
	keywords = []string{"null", "true", "false", "yes", "no", "on", "off", "y", "n"}
)

// quote makes text one YAML value on one line. Single quotes leave a Windows path as it was typed.
func quote(text string) string {
	switch {
	case plainText.MatchString(text) && !slices.Contains(keywords, strings.ToLower(text)):
		return text
	case strings.ContainsFunc(text, func(c rune) bool { return !strconv.IsPrint(c) }):
		return strconv.Quote(text) // YAML has all of Go's escapes
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}
