package handshake

import (
	"encoding/binary"
	"encoding/json"
	"strings"

	"github.com/worldtree/worldtree/internal/gateway/protocol"
)

// The states that a handshake of Minecraft's Java Edition asks for.
const (
	stateStatus   = 1
	stateLogin    = 2
	stateTransfer = 3
)

// maxPacket is more than a handshake or the start of a login takes, also with a signed key.
const maxPacket = 8 << 10

// Minecraft is how a client has begun.
type Minecraft struct {
	// Label is the first of the host name that it dialled, in lower case.
	Label   string
	Version int32
	// Login is false for a status query.
	Login bool
	// Size is how many bytes the handshake and the packet after it take.
	Size int
}

// ReadMinecraft reads a handshake, and the request for the status or the start of the login that follows it.
func ReadMinecraft(data []byte) (m Minecraft, _ error) {
	fields, rest, err := minecraftPacket(data, 0)
	if err != nil {
		return m, err
	}
	version, fields, versionErr := varInt(fields)
	host, fields, hostErr := sized(fields)
	const portSize = 2
	if versionErr != nil || hostErr != nil || len(fields) != portSize+1 {
		return m, ErrForeign
	}
	state := fields[portSize]
	if state != stateStatus && state != stateLogin && state != stateTransfer {
		return m, ErrForeign
	}
	if fields, rest, err = minecraftPacket(rest, 0); err != nil {
		return m, err
	}
	if name, _, err := sized(fields); state != stateStatus && (err != nil || len(name) == 0) {
		return m, ErrForeign
	}
	// Forge adds its mark after a NUL, and some proxies theirs after slashes.
	label := string(host)
	if end := strings.IndexAny(label, ".\x00/"); end >= 0 {
		label = label[:end]
	}
	return Minecraft{
		Label: strings.ToLower(label), Version: int32(version), Login: state != stateStatus, Size: len(data) - len(rest),
	}, nil
}

// MinecraftPong reads the ping that follows a status, and returns its answer.
func MinecraftPong(data []byte) ([]byte, error) {
	_, rest, err := minecraftPacket(data, 1)
	return data[:len(data)-len(rest)], err
}

// MinecraftStatus describes a world. It claims the client's own version, since only the game can judge that.
func MinecraftStatus(w *protocol.World, version int32) []byte {
	return minecraftText(map[string]any{
		"version":     map[string]any{"name": w.Version, "protocol": version},
		"players":     map[string]int{"online": w.Players, "max": w.MaxPlayers},
		"description": map[string]string{"text": without("§", title(w))}, // § begins a code of formatting
	})
}

// MinecraftRefusal ends a login with a message.
func MinecraftRefusal(message string) []byte {
	return minecraftText(map[string]string{"text": without("§", message)})
}

func minecraftText(value any) []byte {
	text, _ := json.Marshal(value) // plain values cannot fail
	packet := append(binary.AppendUvarint([]byte{0}, uint64(len(text))), text...)
	return append(binary.AppendUvarint(nil, uint64(len(packet))), packet...)
}

// minecraftPacket cuts a packet with an id off data.
func minecraftPacket(data []byte, id byte) (fields, rest []byte, _ error) {
	packet, rest, err := sized(data)
	if err != nil {
		return nil, data, err
	}
	if len(packet) == 0 || packet[0] != id {
		return nil, data, ErrForeign
	}
	return packet[1:], rest, nil
}

func sized(data []byte) (field, rest []byte, _ error) {
	size, rest, err := varInt(data)
	switch {
	case err != nil:
		return nil, nil, err
	case size > maxPacket:
		return nil, nil, ErrForeign
	case int(size) > len(rest):
		return nil, nil, ErrShort
	}
	return rest[:size], rest[size:], nil
}

func varInt(data []byte) (uint32, []byte, error) {
	const longest = binary.MaxVarintLen32
	value, size := binary.Uvarint(data[:min(len(data), longest)])
	switch {
	case size > 0:
		return uint32(value), data[size:], nil
	case len(data) < longest:
		return 0, nil, ErrShort
	}
	return 0, nil, ErrForeign
}
