package wrapper

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/worldtree/worldtree/internal/host/rcon"
	"github.com/worldtree/worldtree/internal/host/secrets"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// consoleTimeout is how long a game has to take a line, or to save when it is told to.
	consoleTimeout = time.Minute
	// saveTime is what a game gets to act on before_snapshot when nothing says that it has.
	saveTime = 2 * time.Second
)

// console sends lines to a game's standard input, or by RCON.
type console struct {
	// rcon is its address, if it is used.
	rcon, password string
	// unread is the game's end of stdin.
	stdin, unread *os.File
	busy          chan struct{}
}

func newConsole(l Launch) *console {
	c := &console{busy: make(chan struct{}, 1)}
	if port := l.Build.Wrap.Console.RCON; port != "" {
		c.rcon = l.address(port)
	}
	return c
}

// send returns the game's answers by RCON. With none, it has only been given the lines.
func (c *console) send(ctx context.Context, lines ...string) (answers []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, consoleTimeout)
	defer cancel()
	select {
	case c.busy <- struct{}{}:
		defer func() { <-c.busy }()
	case <-ctx.Done():
		return nil, errors.New("the game has yet to take an earlier console line")
	}
	if c.rcon != "" {
		return rcon.Run(ctx, c.rcon, c.password, lines...)
	}
	for _, line := range lines {
		// Some games run one line for each time that their input becomes readable, so each waits for the last.
		for hasUnread(c.unread) {
			select {
			case <-ctx.Done():
				return nil, errors.New("the game does not read its standard input; " +
					"set wrap.console.rcon if it has RCON")
			case <-time.After(5 * time.Millisecond):
			}
		}
		if _, err := c.stdin.WriteString(line + "\n"); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// lookalikes stand in for what would end a quotation, escape one or begin another command.
var lookalikes = strings.NewReplacer(`"`, "”", "'", "’", "`", "’", `\`, "＼", ";", "；")

// asText makes what somebody typed a part of one argument of one command.
func asText(typed string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.In(r, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, lookalikes.Replace(typed))
}

// kickLine refuses a name that cannot be written safely, since an altered one might be somebody else's.
func kickLine(template, name, reason string) (string, error) {
	quoted := strings.Contains(template, `"{name}"`) || strings.Contains(template, `'{name}'`)
	selector := strings.HasPrefix(name, "@") // which in some games means everybody
	if name == "" || asText(name) != name || selector || !quoted && strings.ContainsFunc(name, unicode.IsSpace) {
		return "", fmt.Errorf("the name %.80q cannot be put in wrap.console.kick without changing the command", name)
	}
	return providers.Fill(template, map[string]string{"name": name, "reason": asText(reason)}), nil
}

// Announce shows a message to the players.
func (g *Game) Announce(ctx context.Context, message string) error {
	template := g.launch.Build.Wrap.Console.Announce
	if template == "" {
		return errors.New("the build has no wrap.console.announce")
	}
	_, err := g.console.send(ctx, providers.Fill(template, map[string]string{"message": asText(message)}))
	return err
}

// Kick disconnects a player.
func (g *Game) Kick(ctx context.Context, name, reason string) error {
	template := g.launch.Build.Wrap.Console.Kick
	if template == "" {
		return errors.New("the build has no wrap.console.kick")
	}
	line, err := kickLine(template, name, reason)
	if err == nil {
		_, err = g.console.send(ctx, line)
	}
	return err
}

// Type sends a line as it is. An answer by RCON goes where the game's own output does.
func (g *Game) Type(ctx context.Context, line string) error {
	answers, err := g.console.send(ctx, line)
	if text := strings.TrimSpace(strings.Join(answers, "\n")); text != "" {
		_, _ = io.Copy(g.launch.Stdout, secrets.Mask(strings.NewReader(text+"\n"), g.secrets))
	}
	return err
}

// Set gives the game each setting that has changed, if the build has a console line for it.
func (g *Game) Set(ctx context.Context, old, settings wire.Settings) error {
	var lines []string
	templates := g.launch.Build.Wrap.Console.Settings
	for _, key := range slices.Sorted(maps.Keys(templates)) {
		if settings[key] != old[key] {
			value := asText(world.SettingText(settings[key]))
			lines = append(lines, providers.Fill(templates[key], map[string]string{"value": value}))
		}
	}
	if len(lines) == 0 {
		return nil
	}
	_, err := g.console.send(ctx, lines...)
	return err
}

// Hold has the game save, and keeps it from writing until release is called: by its own commands, or by a pause.
func (g *Game) Hold(ctx context.Context) (release func(), err error) {
	f := g.launch.Build.Wrap.Folder
	release = func() {
		if len(f.AfterSnapshot) == 0 {
			return
		}
		// Even if the snapshot has been called off, the game must be let save again.
		if _, err := g.console.send(g.life, f.AfterSnapshot...); err != nil && !closed(g.ended) {
			g.launch.Log.Error("could not send wrap.folder.after_snapshot", "error", err)
		}
	}
	if err := g.save(ctx, f); err != nil {
		release()
		return nil, err
	}
	if len(f.AfterSnapshot) > 0 {
		return release, nil
	}
	return g.tree.Pause()
}

func (g *Game) save(ctx context.Context, f *providers.Folder) error {
	if len(f.BeforeSnapshot) == 0 {
		return nil
	}
	select {
	case <-g.output.saved: // an earlier save's
	default:
	}
	answers, err := g.console.send(ctx, f.BeforeSnapshot...)
	if err != nil || answers != nil && f.Saved == "" {
		return err
	}
	timeout := saveTime
	var late error
	if f.Saved != "" {
		timeout = consoleTimeout
		late = fmt.Errorf("no line matched wrap.folder.saved within %s of before_snapshot", consoleTimeout)
	}
	select {
	case <-g.output.saved:
		return nil
	case <-time.After(timeout):
		return late
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
