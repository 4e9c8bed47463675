// Package gamequery asks a game server who is playing, as a server list would.
package gamequery

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/worldtree/worldtree/providers"
)

// Status is what a server says of its players.
type Status struct {
	// Players leaves out bots.
	Players int
	// Names may be partial or nil. They are the server's word, and may hold any text.
	Names []string
}

// maxPlayers is more than any server holds, so a larger count is a garbled one.
const maxPlayers = 1 << 20

// maxDatagram is the most that one UDP packet carries.
const maxDatagram = 64 << 10

var errGarbled = errors.New("the answer is garbled, or is in another protocol")

var protocols = map[string]struct {
	network string
	ask     func(net.Conn) (Status, error)
}{
	providers.QueryA2S:       {"udp", askA2S},
	providers.QueryMinecraft: {"tcp", askMinecraft},
	providers.QueryRakNet:    {"udp", askRakNet},
}

// Ask queries address (host:port) once, and waits for the answer until ctx ends.
func Ask(ctx context.Context, protocol, address string) (Status, error) {
	status, err := ask(ctx, protocol, address)
	if err != nil {
		return Status{}, fmt.Errorf("%s query to %s: %w", protocol, address, err)
	}
	return status, nil
}

func ask(ctx context.Context, protocol, address string) (Status, error) {
	p, ok := protocols[protocol]
	if !ok {
		return Status{}, errors.New("unknown protocol: use a2s, minecraft or raknet")
	}
	conn, err := new(net.Dialer).DialContext(ctx, p.network, address)
	if err != nil {
		return Status{}, err
	}
	defer conn.Close()
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	defer stop()

	status, err := p.ask(conn)
	if err != nil && ctx.Err() != nil {
		return Status{}, fmt.Errorf("no answer: %w", ctx.Err())
	}
	if status.Players < 0 || status.Players > maxPlayers {
		return Status{}, fmt.Errorf("%w: it counts %d players", errGarbled, status.Players)
	}
	return status, err
}

// exchange sends one datagram and returns the next that arrives.
func exchange(conn net.Conn, request []byte) ([]byte, error) {
	if _, err := conn.Write(request); err != nil {
		return nil, err
	}
	answer := make([]byte, maxDatagram)
	n, err := conn.Read(answer)
	return answer[:n], err
}
