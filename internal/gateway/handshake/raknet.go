package handshake

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"

	"github.com/worldtree/worldtree/internal/gateway/protocol"
)

const (
	rakNetMagic = "\x00\xff\xff\x00\xfe\xfe\xfe\xfe\xfd\xfd\xfd\xfd\x12\x34\x56\x78"
	// rakNetOpen is the request for a connection, as a wake_on.
	rakNetOpen = "0500ffff00fefefefefdfdfdfd12345678"
	// A ping has its id and a time before the magic.
	rakNetMagicAt = 1 + 8
)

// IsRakNetPing reports whether a datagram is an unconnected ping.
func IsRakNetPing(datagram []byte) bool {
	const end = rakNetMagicAt + len(rakNetMagic)
	return len(datagram) >= end && (datagram[0] == 0x01 || datagram[0] == 0x02) &&
		string(datagram[rakNetMagicAt:end]) == rakNetMagic
}

// RakNetPong answers a ping as Minecraft's Bedrock Edition does. It is larger than the ping.
func RakNetPong(w *protocol.World, ping []byte) []byte {
	sum := fnv.New64a()
	_, _ = sum.Write([]byte(w.ID)) // never fails
	id := sum.Sum64() >> 1
	text := fmt.Sprintf("MCPE;%s;%d;%s;%d;%d;%d;%s;Survival;1;%d;%[8]d;", without(";", title(w)),
		w.Gateway.RakNetVersion, without(";", w.Version), w.Players, w.MaxPlayers, id, without(";", w.Map), w.Port())

	pong := append([]byte{0x1c}, ping[1:rakNetMagicAt]...)
	pong = append(binary.BigEndian.AppendUint64(pong, id), rakNetMagic...)
	return append(binary.BigEndian.AppendUint16(pong, uint16(len(text))), text...)
}
