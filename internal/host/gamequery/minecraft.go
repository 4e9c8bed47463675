package gamequery

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/netip"
)

const (
	// maxStatus leaves room for an icon and a list of mods.
	maxStatus = 1 << 20
	// anyVersion is the protocol number -1, which a client sends to learn the server's own.
	anyVersion = math.MaxUint32
	// nilUUID marks an entry of the sample that is a line of text or a player who hides their name.
	nilUUID = "00000000-0000-0000-0000-000000000000"
)

// askMinecraft makes Java Edition's status request. The protocol's VarInt is encoding/binary's Uvarint.
func askMinecraft(conn net.Conn) (Status, error) {
	server, err := netip.ParseAddrPort(conn.RemoteAddr().String())
	if err != nil {
		return Status{}, err
	}
	const packetID, stateStatus = 0, 1
	handshake := binary.AppendUvarint([]byte{packetID}, anyVersion)
	handshake = appendSized(handshake, []byte(server.Addr().String()))
	handshake = binary.BigEndian.AppendUint16(handshake, server.Port())
	handshake = append(handshake, stateStatus)
	if _, err := conn.Write(appendSized(appendSized(nil, handshake), []byte{packetID})); err != nil {
		return Status{}, err
	}
	return readMinecraftStatus(bufio.NewReader(conn))
}

func appendSized(to, data []byte) []byte {
	return append(binary.AppendUvarint(to, uint64(len(data))), data...)
}

func readMinecraftStatus(r *bufio.Reader) (Status, error) {
	var header [3]uint64
	for i := range header {
		var err error
		if header[i], err = binary.ReadUvarint(r); err != nil {
			return Status{}, fmt.Errorf("read the answer: %w", err)
		}
	}
	packetSize, packetID, textSize := header[0], header[1], header[2]
	if packetID != 0 || textSize >= packetSize || textSize > maxStatus {
		return Status{}, errGarbled
	}
	text := make([]byte, textSize)
	if _, err := io.ReadFull(r, text); err != nil {
		return Status{}, fmt.Errorf("read the answer: %w", err)
	}
	var answer struct {
		Players struct {
			Online *int
			Sample []struct{ Name, ID string }
		}
	}
	if err := json.Unmarshal(text, &answer); err != nil {
		return Status{}, fmt.Errorf("%w: %w", errGarbled, err)
	}
	if answer.Players.Online == nil {
		return Status{}, errors.New("the answer has no count of players: the server is still starting, or hides it")
	}
	status := Status{Players: *answer.Players.Online}
	for _, player := range answer.Players.Sample {
		if player.Name != "" && player.ID != nilUUID && len(status.Names) < status.Players {
			status.Names = append(status.Names, player.Name)
		}
	}
	return status, nil
}
