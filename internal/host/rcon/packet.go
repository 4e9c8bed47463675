package rcon

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
)

const (
	typeCommand = 2
	typeVerdict = 2
	typeSignIn  = 3

	signInID  = 1
	refusedID = -1

	// headerSize is that of the id and the type, which count towards a packet's size.
	headerSize = 8
	// maxCommand is what Minecraft reads at once, less a packet's framing.
	maxCommand = 1446
	// maxPacket is above the protocol's 4 KB, because some servers never split an answer.
	maxPacket = 1 << 20
)

type packet struct {
	id, kind int32
	body     string
}

func (p packet) encode() []byte {
	body := p.body + "\x00\x00"
	data := binary.LittleEndian.AppendUint32(nil, uint32(headerSize+len(body)))
	data = binary.LittleEndian.AppendUint32(data, uint32(p.id))
	data = binary.LittleEndian.AppendUint32(data, uint32(p.kind))
	return append(data, body...)
}

func readPacket(r io.Reader) (packet, error) {
	var header struct{ Size, ID, Kind int32 }
	if err := binary.Read(r, binary.LittleEndian, &header); err != nil {
		return packet{}, hungUp(err)
	}
	if header.Size < headerSize || header.Size > maxPacket {
		return packet{}, errors.New("the answer is garbled, or the port is not the game's RCON port")
	}
	body := make([]byte, header.Size-headerSize)
	if _, err := io.ReadFull(r, body); err != nil {
		return packet{}, hungUp(err)
	}
	return packet{header.ID, header.Kind, strings.TrimRight(string(body), "\x00")}, nil
}

// hungUp makes a failed read an io.EOF: a server that exits may also reset the connection, or cut a packet short.
func hungUp(err error) error {
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("the game hung up: %w", err)
	}
	return fmt.Errorf("the game hung up (%w): %w", err, io.EOF)
}
