// Package handshake reads the first bytes of games' clients, and writes the answers that need no game.
// It does no I/O, and trusts nothing that it is given.
package handshake

import (
	"errors"
	"strconv"
	"strings"

	"github.com/worldtree/worldtree/internal/gateway/protocol"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

var (
	// ErrShort says that more bytes may yet make a handshake of these.
	ErrShort = errors.New("the handshake is incomplete")
	// ErrForeign says that none can.
	ErrForeign = errors.New("the bytes are not a handshake")
)

// Joins returns nil if first is how a client of a raw, a2s or raknet game begins to join.
func Joins(g providers.Gateway, first []byte) error {
	pattern := g.WakeOn
	if g.Protocol == providers.QueryRakNet {
		pattern = rakNetOpen
	}
	for at := range max(len(pattern)/2, 1) {
		if at == len(first) {
			return ErrShort
		}
		if pattern == "" {
			break
		}
		// ?? is no number, and so matches any byte.
		if want, err := strconv.ParseUint(pattern[2*at:2*at+2], 16, 8); err == nil && byte(want) != first[at] {
			return ErrForeign
		}
	}
	return nil
}

// title is a world's name for a server list, with a word on why it may be slow to answer.
func title(w *protocol.World) string {
	switch w.State {
	case wire.Running:
		return w.Name
	case wire.Starting:
		return w.Name + " (waking)"
	}
	return w.Name + " (asleep)"
}

// without keeps a text from ending its field early.
func without(separator, text string) string { return strings.ReplaceAll(text, separator, " ") }
