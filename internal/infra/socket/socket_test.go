package socket

import (
	"bytes"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/leaks"
)

func TestMain(m *testing.M) { leaks.Main(m) }

type countingListener struct {
	net.Listener
	writes atomic.Int32
}

type countingConn struct {
	net.Conn
	writes *atomic.Int32
}

func (l *countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return countingConn{conn, &l.writes}, err
}

func (c countingConn) Write(p []byte) (int, error) {
	c.writes.Add(1)
	return c.Conn.Write(p)
}

// pair returns both ends of a quiet socket, and the count of the manager's writes.
func pair(t *testing.T) (*Socket, *websocket.Conn, *atomic.Int32) {
	accepted, group := make(chan *Socket), Group{Quiet: true}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		group.Serve(t.Context(), w, r, 1<<20, func(s *Socket) {
			accepted <- s
			<-t.Context().Done()
		})
	}))
	listener := &countingListener{Listener: server.Listener}
	server.Listener = listener
	server.Start()
	t.Cleanup(server.Close)
	peer, _, err := websocket.Dial(t.Context(), server.URL, nil) //nolint:bodyclose // the socket owns it
	require.NoError(t, err)
	t.Cleanup(func() { _ = peer.CloseNow() })
	peer.SetReadLimit(-1)
	return <-accepted, peer, &listener.writes
}

func TestFramesThatPiledUpShareOneWrite(t *testing.T) {
	s, peer, writes := pair(t)
	var frames [][]byte
	for n := range 20 {
		frames = append(frames, bytes.Repeat([]byte{'a' + byte(n)}, 600))
	}
	before := writes.Load()
	s.flush(frames)
	require.EqualValues(t, 1, writes.Load()-before)
	for _, want := range frames {
		_, got, err := peer.Read(t.Context())
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestFramesLargerThanTheBuffersArriveWhole(t *testing.T) {
	s, peer, _ := pair(t)
	for _, size := range []int{0, smallBuffer, 16<<10 + 1, 30_000} {
		want := bytes.Repeat([]byte("x"), size)
		s.Send(want)
		_, got, err := peer.Read(t.Context())
		require.NoError(t, err)
		require.Equal(t, want, got)

		require.NoError(t, peer.Write(t.Context(), websocket.MessageText, want))
		_, got, err = s.Read(t.Context())
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
}

func TestClosingSendsWhatWasGathered(t *testing.T) {
	s, peer, _ := pair(t)
	s.under.begin()
	require.NoError(t, s.Write(t.Context(), websocket.MessageText, []byte("last")))
	require.NoError(t, s.CloseNow())
	_, got, err := peer.Read(t.Context())
	require.NoError(t, err)
	require.Equal(t, "last", string(got))
}

func TestAPeerThatDoesNotReadCannotHoldUpAClose(t *testing.T) {
	ours, theirs := net.Pipe()
	defer theirs.Close()
	g := &bufferedConn{Conn: ours}
	g.begin()
	_, err := g.Write([]byte("unread"))
	require.NoError(t, err)
	_ = g.Close() // it may have been closed by force
	require.Error(t, g.end())
}
