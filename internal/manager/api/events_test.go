package api_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func (s *site) watch(token string) socket {
	s.t.Helper()
	w, _ := s.dial(token, "/v1/events", "")
	w.await("hello")
	return w
}

func TestEventsShowEachWatcherWhatTheyMaySee(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	other := s.replica()
	public, owner, admin := other.watch(""), other.watch(s.ann), other.watch(s.admin)

	// The other replica may not have joined the bus yet, so something changes until it hears.
	heard, stop := context.WithCancel(t.Context())
	var changing sync.WaitGroup
	changing.Go(func() {
		for ; heard.Err() == nil; time.Sleep(50 * time.Millisecond) {
			s.do(s.admin, "PATCH /v1/proxies/main", "{}")
		}
	})
	admin.await("proxy")
	stop()
	changing.Wait()

	hidden := s.create(s.ann, object{"name": "Hidden", "public": false, "data": "treasure"})
	owner.await("proxy", hidden.ID, "treasure")
	admin.await("proxy", hidden.ID, "treasure")
	s.play(hidden.ID, 1)
	admin.await("collection", hidden.ID, `"state":"running"`, `"players":1`)

	shown := s.create(s.ann, object{"name": "Shown", "data": "treasure"})
	require.NotRegexp(t, `"type":"(collection|ticket|queue)"`, owner.await("proxy", shown.ID, "treasure"))
	require.NotRegexp(t, `treasure|"type":"collection"|`+hidden.ID, public.await("proxy", shown.ID))
	s.do(s.ann, "PATCH /v1/proxies/"+shown.ID, object{"public": false}).is(200)
	public.await("unlisted", shown.ID)
}

func TestEventsFollowAPlaceInTheQueue(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	ann, bob := s.watch(s.ann), s.watch("")
	bob.send(object{"type": "subscribe"})
	bob.await("error", "invalid")
	bob.send(object{"type": "auth", "token": "broken"})
	bob.await("error", "unauthenticated")
	bob.send(object{"type": "auth", "token": s.bob})
	bob.await("hello", `"player":"bob"`)

	const join = " /v1/proxies/main/join"
	s.do(s.ann, "POST"+join, nil).is(202)
	ann.await("queue", `"position":1`)
	s.do(s.bob, "POST"+join, nil).is(202)
	bob.await("queue", `"position":2`)
	s.do(s.ann, "DELETE"+join, nil).is(204)
	ann.await("unqueued")
	bob.await("queue", `"position":1`)
	s.link()
	read := bob.await("ticket")
	require.Contains(t, read[len(read)-1], as[wire.Joined](s.do(s.bob, "POST"+join, nil).is(200)).Ticket)
}

func TestEventsDemoteAnExpiredToken(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	w := s.watch("")
	w.send(object{"type": "auth", "token": tokenFor(t, auth.Admin, "root", 2*time.Second)})
	w.await("error", "unauthenticated")
	hidden := s.create(s.ann, object{"public": false})
	s.play(hidden.ID, 1)
	require.NotRegexp(t, hidden.ID, w.await("proxy", s.create(s.ann, nil).ID))
}
