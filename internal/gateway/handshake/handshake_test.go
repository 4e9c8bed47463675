package handshake_test

import (
	"bufio"
	"bytes"
	"encoding/hex"
	"errors"
	"net/http"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/gateway/handshake"
	"github.com/worldtree/worldtree/internal/gateway/protocol"
	"github.com/worldtree/worldtree/providers"
)

var (
	player = netip.MustParseAddr("203.0.113.7")
	home   = &protocol.World{Name: "Home", MaxPlayers: 300}
)

func TestJoins(t *testing.T) {
	for _, c := range []struct {
		wakeOn, first string
		want          error
	}{
		{"", "", handshake.ErrShort}, {"", "x", nil},
		{"6869", "h", handshake.ErrShort}, {"6869", "x", handshake.ErrForeign}, {"6869", "hi there", nil},
		{"??0002", "\x2a\x00\x02", nil}, {"??0002", "\x03\x00\x07", handshake.ErrForeign},
	} {
		require.Equal(t, c.want, handshake.Joins(providers.Gateway{WakeOn: c.wakeOn}, []byte(c.first)), c)
	}
	require.Equal(t, handshake.ErrForeign, handshake.Joins(providers.Gateway{Protocol: "raknet"}, []byte("\x05no magic")))
}

func minecraft(host string, state byte, next string) []byte {
	fields := "\x00\xff\xff\xff\xff\x0f" + string(rune(len(host))) + host + "\x63\xdd" + string(state)
	return []byte(string(rune(len(fields))) + fields + next)
}

const loginStart = "\x05\x00\x03ann"

func TestReadMinecraft(t *testing.T) {
	for _, host := range []string{"north", "North.play.test.", "NORTH\x00FML2\x00", "north///203.0.113.7:1///now"} {
		data := minecraft(host, 2, loginStart)
		got, err := handshake.ReadMinecraft(append(data, "more"...))
		require.NoError(t, err)
		require.Equal(t, handshake.Minecraft{Label: "north", Version: -1, Login: true, Size: len(data)}, got)
	}
	for name, data := range map[string][]byte{
		"the old ping": []byte("\xfe\x01\xfa" + strings.Repeat("x", 300)), "no such state": minecraft("a", 4, loginStart),
		"no name": minecraft("a", 2, "\x02\x00\x00"), "another packet": minecraft("a", 2, "\x01\x07"),
		"a huge packet": []byte("\xff\xff\x7f"), "an endless number": []byte("\xff\xff\xff\xff\xff\x01"),
	} {
		_, err := handshake.ReadMinecraft(data)
		require.Equal(t, handshake.ErrForeign, err, name)
	}
}

func FuzzMinecraft(f *testing.F) {
	f.Add(minecraft("north.play.test", 2, loginStart))
	f.Add(minecraft("north", 1, "\x01\x00\x09\x0112345678"))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := handshake.ReadMinecraft(data)
		if err != nil {
			return
		}
		for size := range m.Size { // however the bytes are split, no part of them is refused or wakes a world
			_, err := handshake.ReadMinecraft(data[:size])
			require.Equal(t, handshake.ErrShort, err)
		}
		pong, _ := handshake.MinecraftPong(data[m.Size:])
		require.True(t, bytes.HasPrefix(data[m.Size:], pong))
	})
}

func FuzzDatagrams(f *testing.F) {
	f.Add([]byte("\xff\xff\xff\xffTSource Engine Query\x00"))
	f.Add([]byte("\xff\xff\xff\xffUabcd"))
	f.Add([]byte("\xff\xff\xff\xffV"))
	f.Add([]byte("\x0112345678\x00\xff\xff\x00\xfe\xfe\xfe\xfe\xfd\xfd\xfd\xfd\x12\x34\x56\x78"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if answer := handshake.AnswerA2S(home, data, [4]byte([]byte("abcd"))); !bytes.HasSuffix(data, []byte("abcd")) {
			require.LessOrEqual(t, len(answer), len(data))
		}
		if handshake.IsRakNetPing(data) {
			require.Equal(t, data[1:9], handshake.RakNetPong(home, data)[1:9])
			require.Error(t, handshake.Joins(providers.Gateway{Protocol: "raknet"}, data))
		}
	})
}

func FuzzWebSocket(f *testing.F) {
	const id = "01a2c601-c79c-70db-8664-7441e47da7f8"
	f.Add("GET /Home/" + id + "/a%2Fb?c=d HTTP/1.1\r\nHost: a\r\nUpgrade: WebSocket\r\nCookie: a\r\nx-forwarded-for: 1.1.1.1\r\n\r\n")
	f.Add("GET /home HTTP/1.1\r\nHost: a\r\nUpgrade: websocket\r\n\r\nGET /admin HTTP/1.1\r\n\r\n")
	f.Add("GET /home HTTP/1.1\r\nHost: a\r\nUpgrade: websocket\r\nTransfer-Encoding: chunked\r\n\r\n")
	f.Add("GET /home//evil.test/%0d%0aCookie:a HTTP/1.1\r\nHost: a\r\nUpgrade: websocket\r\n\r\n")
	f.Fuzz(func(t *testing.T, data string) {
		ws, err := handshake.ReadWebSocket([]byte(data), player)
		if err != nil {
			require.True(t, errors.Is(err, handshake.ErrShort) || errors.Is(err, handshake.ErrForeign))
			return
		}
		sent := bufio.NewReader(bytes.NewReader(ws.Request))
		r, err := http.ReadRequest(sent)
		require.NoError(t, err, "%q", ws.Request)
		require.Equal(t, []string{player.String()}, r.Header["X-Forwarded-For"])
		require.Empty(t, r.Cookies())
		require.Zero(t, r.ContentLength+int64(sent.Buffered()), "the game is sent one request and nothing more")
	})
}

// The expected bytes follow section 2.2 of HAProxy's proxy-protocol.txt.
func TestProxyHeader(t *testing.T) {
	const signature = "0d0a0d0a000d0a515549540a21"
	at := netip.MustParseAddrPort
	require.Equal(t, signature+"11000c"+"cb007107"+"c0000201"+"0001"+"0100",
		hex.EncodeToString(handshake.ProxyHeader("tcp", at("[::ffff:203.0.113.7]:1"), at("192.0.2.1:256"))))
	require.Equal(t, signature+"220024"+"20010db8"+strings.Repeat("0", 23)+"7"+strings.Repeat("0", 32)+"0001"+"0100",
		hex.EncodeToString(handshake.ProxyHeader("udp", at("[2001:db8::7]:1"), netip.AddrPortFrom(netip.Addr{}, 256))))
}
