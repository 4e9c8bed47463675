package saves_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/chunk"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// rawCall is a request that goes no further than the test takes it.
type rawCall struct {
	net.Conn
	t      *testing.T
	answer *bufio.Reader
}

func (s site) begin(request, token, headers string) rawCall {
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer %s\r\n%s\r\n", request, token, headers)
	require.NoError(s.t, err)
	return rawCall{conn, s.t, bufio.NewReader(conn)}
}

// beginUpload is answered 100 once it has a slot, and then waits for two bytes.
func (s site) beginUpload(g *worldtest.Game) rawCall {
	return s.begin("PUT /v1/link/saves/world/"+uuid.NewString()+"?revision=0", g.Assignment.Token, "Content-Length: 2\r\nExpect: 100-continue\r\n")
}

func (c rawCall) expect(status int) rawCall {
	c.t.Helper()
	resp, err := http.ReadResponse(c.answer, nil)
	require.NoError(c.t, err)
	require.Equal(c.t, status, resp.StatusCode)
	return c
}

func (s site) drain(collectionID string) {
	_, err := s.Admin().Archive(s.t.Context(), collectionID, wire.Stop{Drain: new(wire.Duration(10 * time.Second))}, 0)
	require.NoError(s.t, err)
}

// keepWaiting lets more than a drain's time pass, in steps between which the manager must own up to the delay.
func (s site) keepWaiting(instanceID string) {
	for range 4 {
		since := s.Clock.Now()
		s.Eventually("the delay to be noted", func() bool { return s.Server.Backend.Delays.Last(instanceID).After(since) })
		s.Clock.Advance(4 * time.Second)
	}
}

func TestAServicesSlowDownloadsKeepOutNoGame(t *testing.T) {
	s := newSite(t)
	g, seat := s.Wake("ann", "linked")
	require.Equal(t, 200, s.call(g, "PUT", "saves/world/large?revision=0", make([]byte, 12<<20)).Status) // more than sockets buffer
	for range 24 {
		s.begin("GET /v1/proxies/linked/saves/world/large/content", s.Token(auth.Service, "backup"), "").expect(200)
	}
	s.drain(seat.CollectionID)
	require.Equal(t, 200, s.call(g, "PUT", "saves/world/last?revision=0", make([]byte, 1<<10)).Status)
	require.Len(t, s.call(g, "GET", "saves/world/last", nil).Body, 1<<10)
}

func TestOneGamesUploadsKeepOutNoOther(t *testing.T) {
	s := newSite(t)
	greedy, _ := s.Wake("ann", "linked")
	g, _ := s.Wake("bob", "home")
	for range 4 {
		s.beginUpload(greedy).expect(100)
	}
	// One upload too many, whose refusal shows that the other 60 wait. Polling could take the place of one of them.
	statuses := make(chan int, 61)
	for range cap(statuses) {
		upload := s.beginUpload(greedy)
		go func() {
			if resp, err := http.ReadResponse(upload.answer, nil); err == nil {
				statuses <- resp.StatusCode
			}
		}()
	}
	s.Eventually("one upload to be answered", func() bool { return len(statuses) > 0 })
	require.Equal(t, 503, <-statuses)
	require.Equal(t, 503, s.call(greedy, "GET", "saves/world/none", nil).Status)
	s.commit(g, "map")
}

func TestAWaitForASlotIsNotPartOfTheDrain(t *testing.T) {
	s := newSite(t)
	var held []rawCall
	for i := range 6 {
		p, err := s.Admin().CreateProxy(t.Context(), wire.NewProxy{Name: "Busy", Profile: "linked"})
		require.NoError(t, err)
		g, _ := s.Wake(fmt.Sprint("player", i), p.ID)
		for range 4 {
			held = append(held, s.beginUpload(g).expect(100))
		}
	}
	g, seat := s.Wake("ann", "linked")
	s.drain(seat.CollectionID)
	last := s.beginUpload(g)
	s.keepWaiting(seat.InstanceID)
	s.Settle()

	require.NoError(t, held[0].Close())
	_, err := io.WriteString(last.expect(100), "ok")
	require.NoError(t, err)
	last.expect(200)
	g.Done()
	require.True(t, s.AwaitInstance(seat.InstanceID, wire.Stopped).Saved)
}

func TestAGamesOwnStallIsPartOfTheDrain(t *testing.T) {
	s := newSite(t)
	g, seat := s.Wake("ann", "linked")
	s.beginUpload(g).expect(100)
	s.drain(seat.CollectionID)
	s.Advance(time.Minute)
	require.False(t, s.AwaitInstance(seat.InstanceID, wire.Stopped).Saved)
}

// refuse makes writes to a table fail with an SQLSTATE, until end is called.
func (s site) refuse(table, state string) (end func()) {
	s.exec(`CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE SQLSTATE ''` + state + `''; END';
		CREATE TRIGGER refuse BEFORE INSERT ON ` + table + ` EXECUTE FUNCTION refuse()`)
	return func() { s.exec(`DROP FUNCTION refuse CASCADE`) }
}

func TestTheSDKsLastUploadOutlastsTheDatabasesTrouble(t *testing.T) {
	for name, trouble := range map[string]func(site) (end func()){
		"locked":       func(s site) func() { return s.stall("saves", "true") },
		"lock timeout": func(s site) func() { return s.refuse("chunks", "55P03") },
		"read-only":    func(s site) func() { return s.refuse("blobs", "25006") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.Join("ann", "linked")
			g := s.NextGame()
			server, err := game.Connect(t.Context(), g.Assignment, game.Options{})
			require.NoError(t, err)
			defer server.Close()
			server.Ready()
			seat := s.Seat("ann", "linked")
			s.drain(seat.CollectionID)

			end, saved := trouble(s), make(chan error, 1)
			go func() {
				_, err := server.SaveBytes(t.Context(), "world", "last", 0, strings.NewReader("terrain"), 7)
				saved <- err
			}()
			s.keepWaiting(seat.InstanceID)
			end()
			require.NoError(t, <-saved)
			require.NoError(t, server.Finish(t.Context(), wire.Done{}))
			require.True(t, s.AwaitInstance(seat.InstanceID, wire.Stopped).Saved)
		})
	}
}

func TestRepeatedChunksCountOnceTowardsTheLimit(t *testing.T) {
	s := newSite(t)
	g, _ := s.Wake("ann", "home")
	send := func(upload, content string) int {
		_, p := oneFile(content)
		return s.call(g, "POST", "folder/chunks?upload="+upload, chunk.Encode([]chunk.Packed{p})).Status
	}
	upload := uuid.NewString()
	for _, letter := range "aaaaabcd" {
		require.Equal(t, 200, send(upload, strings.Repeat(string(letter), 1<<20)))
	}
	require.Equal(t, 413, send(upload, "e"))
}
