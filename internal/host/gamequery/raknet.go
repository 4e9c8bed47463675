package gamequery

import (
	"encoding/binary"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"
)

// RakNet's unconnected ping, as Minecraft's Bedrock Edition answers it.
const (
	rakNetPing  = 0x01
	rakNetPong  = 0x1c
	rakNetMagic = "\x00\xff\xff\x00\xfe\xfe\xfe\xfe\xfd\xfd\xfd\xfd\x12\x34\x56\x78"
)

func askRakNet(conn net.Conn) (Status, error) {
	const clientID = 1
	ping := binary.BigEndian.AppendUint64([]byte{rakNetPing}, uint64(time.Now().UnixMilli()))
	ping = append(ping, rakNetMagic...)
	ping = binary.BigEndian.AppendUint64(ping, clientID)
	pong, err := exchange(conn, ping)
	if err != nil {
		return Status{}, err
	}
	return parsePong(pong)
}

func parsePong(pong []byte) (Status, error) {
	// The id, the ping's time and the server's id come before the magic, and the text's length after it.
	const magicAt = 1 + 8 + 8
	const textAt = magicAt + len(rakNetMagic) + 2
	if len(pong) < textAt || pong[0] != rakNetPong || !strings.HasPrefix(string(pong[magicAt:]), rakNetMagic) {
		return Status{}, errGarbled
	}
	// The edition, name, protocol and version come before the players.
	fields := strings.Split(string(pong[textAt:]), ";")
	if len(fields) < 6 {
		return Status{}, fmt.Errorf("%w: it has no count of players", errGarbled)
	}
	players, err := strconv.Atoi(fields[4])
	if err != nil {
		return Status{}, fmt.Errorf("%w: its count of players is not a number", errGarbled)
	}
	return Status{Players: players}, nil
}
