package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/internal/demo/player"
	"github.com/worldtree/worldtree/internal/demo/protocol"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	playHelp    = "Commands: walk X Y, place THING, remove, go ZONE, look, quit. In a realm: visit WORLD, say TEXT, bag."
	gameTimeout = time.Minute // a gate may take half of it
	byeTimeout  = 5 * time.Second
	maxTickets  = 3
)

func (a *app) play() *cobra.Command {
	var join wire.Join
	var name string
	const short = "Join a world of the demo game, and play it in the terminal"
	cmd := a.command("play PROXY", short, func(ctx context.Context, args []string) error {
		p, err := a.enter(ctx, args[0], join, name)
		if client.CodeOf(err) == wire.PasswordRequired {
			return fmt.Errorf("%w\nGive it with --password", err)
		} else if err != nil {
			return err
		}
		s := &playSession{app: a, interactive: isTerminal(a.stdin)}
		s.arrive(p)
		return errors.Join(s.run(ctx), s.leave(ctx))
	})
	cmd.Long = cmd.Short + ".\n\nYou play as a guest, the same one each time. " +
		"It reads standard input, which may be a pipe.\n" + playHelp
	cmd.Example = "  echo 'place lantern' | worldtree play meadow"
	a.urlFlag(cmd)
	flags := cmd.Flags()
	flags.StringVar(&a.token, "token", "", "play as this token's holder (default a guest)")
	flags.StringVar(&join.Password, "password", "", "the world's password")
	flags.StringVar(&join.Zone, "zone", "", "the zone to join (default the one you were last in)")
	flags.StringVar(&join.Character, "character", "", "which of your characters to play; in a realm, a new name makes one")
	flags.StringVar(&name, "name", "", "what other players see you as")
	return cmd
}

// enter gets a seat and takes it, joining again if the ticket has gone stale.
func (a *app) enter(ctx context.Context, proxy string, join wire.Join, name string) (*player.Player, error) {
	c, err := a.anonymous()
	if err != nil {
		return nil, err
	}
	for tickets := 1; ; tickets++ {
		joined, err := a.seat(ctx, c, proxy, join)
		if err != nil {
			return nil, err
		}
		url := orZero(joined.Connection).URL
		if !strings.HasPrefix(url, "ws://") && !strings.HasPrefix(url, "wss://") {
			return nil, fmt.Errorf("this world's game is at %q, which is no WebSocket URL; "+
				"play knows only the demo game", url)
		}
		dial, cancel := context.WithTimeout(ctx, gameTimeout)
		p, err := player.DialAs(dial, url, joined.Ticket, name)
		cancel()
		if player.CodeOf(err) != protocol.BadTicket || tickets == maxTickets {
			return p, err
		}
	}
}

// playSession is one run of `play`: a player, and what they know of their zone.
type playSession struct {
	*app
	player *player.Player
	board  *board
	// interactive is false when the input is a script, which ends at its first mistake.
	interactive bool
	// closeReason is the reason that the game last gave for disconnecting the player.
	closeReason string
}

func (s *playSession) arrive(p *player.Player) {
	s.player, s.board = p, newBoard(p.Welcome)
	s.note("You are in %s, on %s.", p.Welcome.World, p.Welcome.Channel)
}

func (s *playSession) hear(event protocol.Event) {
	s.board.learn(event)
	s.closeReason = cmp.Or(event.Reason, s.closeReason)
	switch event.Type {
	case protocol.Notice:
		s.note("Notice: %s", event.Text)
	case protocol.Said:
		s.note("%s: %s", event.Name, event.Text)
	}
}

func (s *playSession) run(ctx context.Context) error {
	reading, stop := context.WithCancel(ctx)
	defer stop()
	lines := readLines(reading, s.stdin)
	if s.interactive {
		defer fmt.Fprintln(s.stderr)
		fmt.Fprint(s.stdout, s.board)
		s.note(playHelp)
	}
	for {
		if s.interactive {
			fmt.Fprint(s.stderr, "> ")
		}
		line, err := s.await(ctx, lines)
		verb, rest, _ := strings.Cut(strings.Join(strings.Fields(strings.TrimPrefix(line, "\ufeff")), " "), " ")
		if verb = strings.ToLower(verb); err != nil || verb == "quit" || verb == "exit" {
			return err
		}
		switch err := s.do(ctx, verb, rest); {
		case err == nil, ctx.Err() != nil:
		case errors.Is(err, player.ErrGone):
			_, err = s.await(ctx, nil) // to hear why
			return err
		case s.interactive:
			s.note("%v", err)
		default:
			return err
		}
	}
}

// await follows the game until a line comes. The end of the input, or of ctx, reads as "quit".
func (s *playSession) await(ctx context.Context, lines <-chan inputLine) (string, error) {
	for ctx.Err() == nil {
		ready := lines
		if len(s.player.Events()) > 0 {
			ready = nil // A command sees all that the game has said.
		}
		select {
		case line := <-ready:
			return line.text, line.err
		case event, open := <-s.player.Events():
			if !open {
				return "", fmt.Errorf("the game closed the connection (%s); play again to rejoin",
					cmp.Or(s.closeReason, "it gave no reason"))
			}
			s.hear(event)
		case <-ctx.Done():
		}
	}
	return "quit", nil
}

func (s *playSession) do(ctx context.Context, verb, rest string) error {
	ctx, cancel := context.WithTimeout(ctx, gameTimeout)
	defer cancel()
	here := s.board.you.Tile
	switch verb {
	case "":
	case "help":
		s.note(playHelp)
	case "look":
		fmt.Fprint(s.stdout, s.board)
	case "walk":
		return s.walk(ctx, rest)
	case "go":
		return s.travel(ctx, rest)
	case "visit":
		s.note("Waiting for %s.", rest)
		return s.follow(s.player.Visit(ctx, rest))
	case "say":
		_, err := s.player.Ask(ctx, protocol.Request{Type: protocol.Say, Text: rest})
		return err
	case "bag":
		bag := s.player.Welcome.Bag // only the page trades
		for _, kind := range slices.Sorted(maps.Keys(bag)) {
			fmt.Fprintf(s.stdout, "%d %s\n", bag[kind], plain(kind))
		}
	case "place":
		if err := s.player.Place(ctx, here, rest); err != nil {
			return err
		}
		fmt.Fprintf(s.stdout, "Placed %s at %d %d.\n", plain(rest), here.X, here.Y)
	case "remove":
		if err := s.player.Remove(ctx, here); err != nil {
			return err
		}
		fmt.Fprintf(s.stdout, "Cleared %d %d.\n", here.X, here.Y)
	default:
		return fmt.Errorf("%.40q is not a command. %s", verb, playHelp)
	}
	return nil
}

func (s *playSession) walk(ctx context.Context, where string) error {
	you := &s.board.you
	first, second, _ := strings.Cut(where, " ")
	x, xErr := strconv.Atoi(first)
	y, yErr := strconv.Atoi(second)
	if xErr != nil || yErr != nil {
		return fmt.Errorf("walk takes the tile to go to, such as `walk %d %d`", you.X+1, you.Y)
	}
	steps, ok := player.Route(s.board.terrain, s.board.gates, you.Tile, protocol.Tile{X: x, Y: y})
	if !ok {
		return fmt.Errorf("there is no way to %d %d: water (~), rock (#) and the map's edge bar it", x, y)
	}
	for _, step := range steps {
		at, err := s.player.Walk(ctx, step.X-you.X, step.Y-you.Y)
		if err != nil {
			return err
		}
		you.Tile = at
	}
	if gate, ok := s.board.gates.At(you.Tile); ok && len(steps) > 0 {
		s.note("Waiting at the gate to %s.", gate.Zone)
		return s.follow(s.player.Pass(ctx, s.hear))
	}
	s.moved("Walked to %d %d.\n", x, y)
	return nil
}

func (s *playSession) travel(ctx context.Context, zone string) error {
	var zones []string
	for _, gate := range s.board.gates {
		zones = append(zones, gate.Zone)
		if strings.EqualFold(gate.Zone, zone) {
			s.note("Waiting at the gate to %s.", gate.Zone)
			return s.follow(s.player.Travel(ctx, gate.Zone))
		}
	}
	return fmt.Errorf("go takes a zone that a gate leads to; from here: %s", cmp.Or(strings.Join(zones, ", "), "none"))
}

func (s *playSession) follow(arrived *player.Player, err error) error {
	if err != nil {
		return err
	}
	s.arrive(arrived)
	s.moved("Went to %s.\n", plain(arrived.Welcome.Zone))
	return nil
}

// moved draws the new surroundings for a person, and gives a script one line.
func (s *playSession) moved(format string, args ...any) {
	if s.interactive {
		fmt.Fprint(s.stdout, s.board)
	} else {
		fmt.Fprintf(s.stdout, format, args...)
	}
}

// leave frees the seat, also after Ctrl-C.
func (s *playSession) leave(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), byeTimeout)
	defer cancel()
	if err := s.player.Bye(ctx); err != nil && !errors.Is(err, player.ErrGone) {
		return fmt.Errorf("the game did not confirm that you are saved: %w", err)
	}
	return nil
}

type inputLine struct {
	text string
	err  error
}

// readLines sends the lines of in, and then "quit".
func readLines(ctx context.Context, in io.Reader) <-chan inputLine {
	lines := make(chan inputLine)
	go func() {
		scanner := bufio.NewScanner(in)
		for more := true; more; {
			more = scanner.Scan()
			line := inputLine{text: scanner.Text()}
			if !more {
				line = inputLine{"quit", scanner.Err()}
			}
			select {
			case lines <- line:
			case <-ctx.Done():
				return
			}
		}
	}()
	return lines
}

func isTerminal(in io.Reader) bool {
	file, ok := in.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}
