package checkgame

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/coder/websocket"

	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Protocols are the ways of bringing a ticket that need no client. Each lasts as long as the connection.
var Protocols = map[string]func(ctx context.Context, address, ticket string) error{
	"demo": func(ctx context.Context, address, ticket string) error {
		return visitSocket(ctx, "ws://"+address, `{"type":"join","ticket":"`+ticket+`"}`)
	},
	"query": func(ctx context.Context, address, ticket string) error {
		return visitSocket(ctx, "ws://"+address+"/?ticket="+ticket, "")
	},
	"line": func(ctx context.Context, address, ticket string) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		if _, err = io.WriteString(conn, ticket+"\n"); err == nil {
			_, err = io.Copy(io.Discard, conn)
		}
		return cmp.Or(err, io.EOF)
	},
}

func visitSocket(ctx context.Context, url, first string) error {
	conn, _, err := websocket.Dial(ctx, url, nil)
	if err != nil {
		return err
	}
	defer conn.CloseNow()
	conn.SetReadLimit(wire.MaxFrame)
	if first != "" {
		err = conn.Write(ctx, websocket.MessageText, []byte(first))
	}
	for err == nil {
		_, _, err = conn.Read(ctx)
	}
	return err
}

// player is somebody who brings a ticket. A person has no peer.
type player struct {
	wire.Presence
	*peer
}

var names = []string{"ann", "bob", "cyd", "dee", "eve"}

// bringTicket has a new player bring a ticket, and waits for the game to ask about it.
func (c *check) bringTicket(good bool) (p *player, err error) {
	random := make([]byte, 24)
	_, _ = rand.Read(random) // it never fails
	// It looks like a real ticket, but never starts with a dash, which a client would take for a flag.
	ticket := "T" + base64.RawURLEncoding.EncodeToString(random)[1:]
	m, before := c.manager, len(c.manager.asked)
	p = &player{Presence: wire.Presence{Player: "the holder of a bad ticket"}}
	if good {
		// Far from what a game that numbers visits by itself would guess.
		p.Presence = wire.Presence{Player: names[c.visits%len(names)], Visit: int64(7010 + 10*c.visits)}
		m.tickets[ticket] = p.Presence
		c.visits++
	}
	if p.peer, err = c.connect(p.Player, ticket); err != nil {
		return nil, err
	}
	timeout := c.StartTimeout
	if c.Protocol != "" {
		timeout = c.Timeout
	}
	missing := func(came string) error {
		return fault("admit", "an admit with the ticket that the player brought", came,
			"Listen on PORT_GAME before you send ready, and send each ticket on in an admit. "+
				"Check that --client or --protocol brings it as your game expects.")
	}
	// A person may mistype, and try again.
	asked := func() bool { return slices.Contains(m.asked[before:], ticket) }
	arrived := func() bool { return asked() || p.peer != nil && (p.ended() || len(m.asked) > before) }
	err = c.await(timeout, arrived, func() error {
		if p.peer == nil {
			return notRun(fmt.Sprintf("nobody brought the ticket within %s; "+
				"give --client or --protocol to do without a person", timeout))
		}
		return missing("none within " + timeout.String())
	})
	switch {
	case err != nil || asked():
		return p, err
	case len(m.asked) > before:
		return nil, fault("admit", fmt.Sprintf("an admit with the ticket %q", ticket),
			fmt.Sprintf("one with %.100q", m.asked[before]),
			"Pass the ticket on unchanged, with no line end, quotes or change of case. "+
				"Check that --client or --protocol brings it as your game expects.")
	}
	return nil, missing("none, and " + p.how)
}

func (c *check) connect(name, ticket string) (*peer, error) {
	port := strconv.Itoa(cmp.Or(c.manager.ports["game"], c.ports["game"]))
	address := net.JoinHostPort(host, port)
	switch {
	case len(c.Client) > 0:
		b := providers.Build{Name: "client", Env: clientEnv(), Command: c.clientCommand(c.ports, ticket)}
		client, _, err := c.spawn(b, wire.Assignment{})
		if err != nil {
			return nil, fmt.Errorf("the client: %w", err)
		}
		return c.watch(func(ctx context.Context) string {
			select {
			case <-client.gone:
				return "the client ended with " + client.how
			case <-ctx.Done():
				return ""
			}
		}), nil
	case c.Protocol != "":
		return c.watch(func(ctx context.Context) string {
			return "the player's connection ended: " + Protocols[c.Protocol](ctx, address, ticket).Error()
		}), nil
	}
	c.Tell(fmt.Sprintf("As %s, connect to %s with the ticket %s and stay for as long as the game lets you.",
		name, address, ticket))
	return nil, nil
}

// clientEnv is this process's, since a client may need a display, but without worldtree's secrets.
func clientEnv() map[string]string {
	env := map[string]string{}
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); name != "" && !strings.HasPrefix(name, "WORLDTREE_") {
			env[name] = value
		}
	}
	return env
}

// disconnected waits for the game to drop a player. Only a person can say whether they were.
func (c *check) disconnected(p *player, after, remedy string) error {
	stayed := func() error {
		if len(c.Client) > 0 {
			remedy += " A --client must exit once it is disconnected."
		}
		return fault("", p.Player+" to be disconnected after "+after, "they stayed connected", remedy)
	}
	if p.peer != nil {
		return c.await(c.Timeout, p.ended, stayed)
	}
	unknown := notRun("nobody said whether " + p.Player + " was disconnected")
	for {
		c.Tell("Did the game disconnect " + p.Player + "? Answer y or n.")
		answer, open := "", true
		if err := c.await(c.StartTimeout, func() bool {
			select {
			case answer, open = <-c.lines():
				return true
			default:
				return false
			}
		}, func() error { return unknown }); err != nil {
			return err
		}
		switch answer = strings.ToLower(strings.TrimSpace(answer)); {
		case !open:
			return unknown
		case answer == "y" || answer == "yes":
			return nil
		case answer == "n" || answer == "no":
			return stayed()
		}
	}
}

// lines reads the person's answers, from the first time that one is wanted.
func (c *check) lines() <-chan string {
	if c.answers == nil {
		c.answers = make(chan string)
		go func() {
			defer close(c.answers)
			for lines := bufio.NewScanner(c.Answers); lines.Scan(); {
				select {
				case c.answers <- lines.Text():
				case <-c.ctx.Done():
					return
				}
			}
		}()
	}
	return c.answers
}

// clientCommand fills in the client's placeholders. {port} is the one named game, or else the lowest.
func (o Options) clientCommand(ports map[string]int, ticket string) (args []string) {
	port := cmp.Or(ports["game"], slices.Min(slices.Collect(maps.Values(ports))))
	fill := strings.NewReplacer("{host}", host, "{port}", strconv.Itoa(port), "{ticket}", ticket)
	for _, arg := range o.Client {
		args = append(args, providers.ExpandPorts(fill.Replace(arg), ports))
	}
	return args
}
