package handshake

import (
	"bytes"
	"encoding/binary"

	"github.com/worldtree/worldtree/internal/gateway/protocol"
)

// Steam's server queries.
const (
	a2sHeader  = "\xff\xff\xff\xff"
	a2sInfo    = a2sHeader + "TSource Engine Query\x00"
	a2sPlayers = a2sHeader + "U"
	a2sRules   = a2sHeader + "V"
)

// IsA2S reports whether a datagram is a query, also an old or a broken one that gets no answer.
func IsA2S(datagram []byte) bool {
	kind, found := bytes.CutPrefix(datagram, []byte(a2sHeader))
	return found && len(kind) > 0 && bytes.IndexByte([]byte("TUVWi"), kind[0]) >= 0
}

// AnswerA2S returns nil for no answer. A query that lacks the challenge is told it, in no more bytes than it had.
func AnswerA2S(w *protocol.World, query []byte, challenge [4]byte) []byte {
	proven, answer := bytes.HasSuffix(query, challenge[:]), []byte(a2sHeader)
	is := func(kind string) bool { return bytes.HasPrefix(query, []byte(kind)) }
	switch {
	case len(query) < len(a2sPlayers)+len(challenge):
		return nil
	case !proven:
		return append(append(answer, 'A'), challenge[:]...)
	case is(a2sInfo):
		return appendA2SInfo(answer, w)
	case is(a2sPlayers): // their names are for the world's owner
		return append(answer, 'D', 0)
	case is(a2sRules):
		return append(answer, 'E', 0, 0)
	}
	return nil
}

func appendA2SInfo(answer []byte, w *protocol.World) []byte {
	const (
		version              = 17
		dedicated, linux     = 'd', 'l'
		hasGamePort, hasGame = 0x80, 0x01
	)
	text := func(text string) { answer = append(append(answer, without("\x00", text)...), 0) }
	answer = append(answer, 'I', version)
	text(title(w))
	text(w.Map)
	text(w.Build)
	text(w.Build)
	var password byte
	if w.Password {
		password = 1
	}
	answer = binary.LittleEndian.AppendUint16(answer, uint16(w.Gateway.SteamAppID)) // the whole of it follows
	answer = append(answer, byte(min(w.Players, 255)), byte(min(w.MaxPlayers, 255)), 0, dedicated, linux, password, 0)
	text(w.Version)
	answer = binary.LittleEndian.AppendUint16(append(answer, hasGamePort|hasGame), uint16(w.Port()))
	return binary.LittleEndian.AppendUint64(answer, uint64(w.Gateway.SteamAppID))
}
