package gamequery

import (
	"bufio"
	"bytes"
	"context"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/leaks"
	"github.com/worldtree/worldtree/internal/testkit/querytest"
	"github.com/worldtree/worldtree/providers"
)

func TestMain(m *testing.M) { leaks.Main(m) }

func mustAsk(t *testing.T, protocol, port string) Status {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	status, err := Ask(ctx, protocol, "127.0.0.1:"+port)
	require.NoError(t, err)
	return status
}

func TestCountsOfServersFromNPM(t *testing.T) {
	for protocol, names := range map[string][]string{providers.QueryMinecraft: {"ann"}, providers.QueryRakNet: nil} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			port := querytest.FreePort(t)
			server := querytest.Start(t, querytest.Server(t, protocol, port)).Await("listening")
			require.Zero(t, mustAsk(t, protocol, port))

			ann := querytest.Start(t, querytest.Client(t, protocol, port, "ann")).Await("welcome")
			require.Equal(t, Status{Players: 1, Names: names}, mustAsk(t, protocol, port))

			ann.Kill()
			server.Await("left ann")
			require.Zero(t, mustAsk(t, protocol, port))
		})
	}
}

func TestA2SAgreesWithAClientFromNPM(t *testing.T) {
	t.Parallel()
	const a2s = providers.QueryA2S
	port := querytest.FreePort(t)
	querytest.Start(t, querytest.Server(t, a2s, port)).Await("listening")
	for _, name := range []string{"ann", "Zoë B"} {
		querytest.Start(t, querytest.Client(t, a2s, port, name)).Await("welcome")
	}
	var theirs struct {
		Status
		Bots int
	}
	querytest.Witness(t, &theirs, a2s, port)
	require.Equal(t, Status{Players: 2, Names: []string{"ann", "Zoë B"}}, theirs.Status)
	// On a loaded machine the names may come too late for one query.
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		ours, _ := Ask(t.Context(), a2s, "127.0.0.1:"+port)
		assert.Equal(c, theirs.Status, ours)
	}, time.Minute, 10*time.Millisecond)

	querytest.Start(t, querytest.Client(t, a2s, port, "bot1")).Await("welcome")
	querytest.Witness(t, &theirs, a2s, port)
	require.Equal(t, 1, theirs.Bots)
	require.Equal(t, Status{Players: theirs.Players - theirs.Bots}, mustAsk(t, a2s, port))
}

const (
	infoOfTwo = a2sInfo + "\x11name\x00map\x00folder\x00game\x00\x00\x00\x02\x10\x00dl\x00\x001.0\x00"
	listOfOne = a2sPlayers + "\x01\x00ann\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	pongStart = "\x1c" + "01234567" + "01234567" + rakNetMagic + "\x00\x20"
)

// serveUDP answers each datagram with the next of answers, and then falls silent.
func serveUDP(t *testing.T, answers ...string) string {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	go func() {
		for _, answer := range answers {
			if _, from, err := conn.ReadFrom(make([]byte, 100)); err == nil {
				_, _ = conn.WriteTo([]byte(answer), from)
			}
		}
	}()
	return conn.LocalAddr().String()
}

func TestA2SCountsWithoutNames(t *testing.T) {
	for name, answers := range map[string][]string{
		"unanswered": {infoOfTwo},
		"split":      {infoOfTwo, "\xfe\xff\xff\xff\x01\x00\x00\x00\x02\x00"},
		"cut short":  {infoOfTwo, listOfOne[:len(listOfOne)-1]},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			status, err := Ask(t.Context(), providers.QueryA2S, serveUDP(t, answers...))
			require.NoError(t, err)
			require.Equal(t, Status{Players: 2}, status)
		})
	}
}

func TestBadDatagramsAreErrors(t *testing.T) {
	const again = a2sChallenge + "1234"
	for _, tc := range []struct {
		protocol, want string
		answers        []string
	}{
		{providers.QueryA2S, "a new challenge", []string{again, again, again, again}},
		{providers.QueryA2S, "cut short", []string{a2sChallenge + "1"}},
		{providers.QueryA2S, "garbled", []string{infoOfTwo[:30]}},
		{providers.QueryRakNet, "another protocol", []string{infoOfTwo}},
		{providers.QueryRakNet, "no count", []string{pongStart + "MCPE;name"}},
		{providers.QueryRakNet, "not a number", []string{pongStart + "MCPE;name;1;1.0;many;9"}},
		{providers.QueryRakNet, "counts -3 players", []string{pongStart + "MCPE;name;1;1.0;-3;9"}},
		{providers.QueryRakNet, "counts 4000000 players", []string{pongStart + "MCPE;name;1;1.0;4000000;9"}},
		{"gopher", "use a2s, minecraft or raknet", nil},
	} {
		status, err := Ask(t.Context(), tc.protocol, serveUDP(t, tc.answers...))
		require.ErrorContains(t, err, tc.want)
		require.Zero(t, status)
	}
}

func TestSilenceEndsWithTheContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := Ask(ctx, providers.QueryA2S, serveUDP(t))
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

func statusPacket(text string) string {
	return string(appendSized(nil, appendSized([]byte{0}, []byte(text))))
}

func TestMinecraftStatus(t *testing.T) {
	read := func(answer string) (Status, error) {
		return readMinecraftStatus(bufio.NewReader(strings.NewReader(answer)))
	}
	status, err := read(statusPacket(`{"players": {"online": 2, "sample": [
		{"name": "Anonymous Player", "id": "` + nilUUID + `"}, {"name": "ann", "id": "1"}]}}`))
	require.NoError(t, err)
	require.Equal(t, Status{Players: 2, Names: []string{"ann"}}, status)

	for answer, want := range map[string]string{
		statusPacket(`{"description": "Starting"}`):    "no count of players",
		statusPacket(`{"players": {"online": "two"}}`): "garbled",
		statusPacket(`{"players": {"online": 2}}`)[:9]: "unexpected EOF",
		"\xff\xff\xff\xff\x0f\x00\xf0\xff\xff\xff\x0f": "garbled",
		"HTTP/1.1 400 Bad Request\r\n":                 "another protocol",
	} {
		_, err := read(answer)
		require.ErrorContains(t, err, want)
	}
}

func FuzzAnswers(f *testing.F) {
	f.Add([]byte(infoOfTwo))
	f.Add([]byte(listOfOne))
	f.Add([]byte(pongStart + "MCPE;name;1;1.0;3;9;"))
	f.Add([]byte(statusPacket(`{"players": {"online": 1, "sample": [{"name": "ann"}]}}`)))
	f.Fuzz(func(t *testing.T, answer []byte) {
		players, _, _ := parseA2SInfo(answer)
		require.GreaterOrEqual(t, players, 0)
		require.NotContains(t, parseA2SNames(answer), "")
		if status, err := parsePong(answer); err != nil {
			require.Zero(t, status)
		}
		status, _ := readMinecraftStatus(bufio.NewReader(bytes.NewReader(answer)))
		require.LessOrEqual(t, len(status.Names), max(status.Players, 0))
	})
}
