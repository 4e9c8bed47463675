package api_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/manager"
	"github.com/worldtree/worldtree/internal/manager/reconcile"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/memory"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func (s *site) overview() wire.Overview {
	s.t.Helper()
	return as[wire.Overview](s.do(s.admin, "GET /v1/overview", nil))
}

func TestSiteAndMe(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	site := as[wire.Site](s.do("", "GET /v1/site", nil))
	require.False(t, site.Guests)
	require.NotEmpty(t, site.Version)
	s.options.Config.Auth.Guests = true
	require.True(t, as[wire.Site](s.replica().do("", "GET /v1/site", nil)).Guests)

	me := as[wire.Me](s.do(s.service, "GET /v1/me", nil))
	require.Equal(t, "backend service", me.Player+" "+me.Role)
	require.InDelta(t, 3600, me.ExpiresIn, 300)
}

func TestOverviewSumsTheReplicas(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	other := s.replica()
	quiet := s.overview()
	require.Len(t, quiet.Series, 360)
	require.Equal(t, wire.Figures{At: quiet.Now.At}, quiet.Now)

	s.play("main", 2)
	other.do(s.ann, "POST /v1/proxies/main/join?wait=1s", nil).is(202)
	other.do(s.bob, "POST /v1/proxies/nowhere/join", nil).is(404)
	other.overview() // has it write what it has counted
	joins := wire.JoinCounts{Ready: 2, Queued: 2, Refused: 1}
	s.until("the queue is counted", func() bool { return s.overview().Now.Queued == 1 })
	o := s.overview()
	require.Equal(t, joins, o.Now.Joins)
	require.Equal(t, []int{2, 1, 1}, []int{o.Now.Players, o.Now.ProxiesRunning, o.Now.Instances})
	require.Equal(t, wire.InstanceCounts{Ready: 1}, o.Instances)
	require.Equal(t, []wire.ProviderLoad{{Name: "test", Kind: "custom", Containers: 1}}, o.Providers)
	require.Positive(t, *o.Now.JoinP50)
	require.Positive(t, *o.Now.SeatP50)
	require.InDelta(t, 5.0/65, o.Now.JoinsPerSecond, 0.01)

	// A replica that saw none of it reads the same, and two that sample do not count the players twice.
	late := s.replica()
	s.until("the series has it all", func() bool {
		time.Sleep(250 * time.Millisecond)
		var sum wire.JoinCounts
		series := late.overview().Series
		for _, f := range series {
			sum.Ready, sum.Queued, sum.Refused = sum.Ready+f.Joins.Ready, sum.Queued+f.Joins.Queued, sum.Refused+f.Joins.Refused
		}
		return sum == joins && slices.ContainsFunc(series, func(f wire.Figures) bool { return f.Players == 2 && f.Instances == 1 })
	})
	s.do(s.ann, "DELETE /v1/proxies/main/join", nil).is(204)
	s.until("the queue is empty", func() bool { return s.overview().Now.Queued == 0 })
}

type gauged struct {
	providers.Provider
	room func(context.Context) error
}

func (g gauged) Fits(providers.Build) bool { return false }

func (g gauged) Room(ctx context.Context, _ []providers.Build) (providers.Room, error) {
	return providers.Room{}, g.room(ctx)
}

func TestOverviewOfProvidersInTrouble(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(o *manager.Options) {
		full := memory.New(nil)
		full.SetCapacity(0)
		o.Providers = []reconcile.Provider{
			{Name: "full", Provider: full},
			{Name: "broken", Provider: gauged{&games{}, func(context.Context) error { return errors.New("no route") }}},
			{Name: "silent", Provider: gauged{&games{}, func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }}},
		}
	})
	s.until("there is no capacity", func() bool {
		return as[wire.Joined](s.do(s.ann, "POST /v1/proxies/main/join", nil)).Reason == wire.ReasonNoCapacity
	})
	loads := s.overview().Providers
	require.Equal(t, wire.ProviderLoad{Name: "full", Kind: "custom", Waiting: 1, Capacity: new(0)}, loads[0])
	require.Equal(t, wire.ProviderLoad{Name: "broken", Kind: "custom", Error: "no route"}, loads[1])
	require.Contains(t, loads[2].Error, "did not answer")
}

func TestFindAPlayerAndTheQueues(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	find := func(player string) wire.Whereabouts {
		return as[wire.Whereabouts](s.do(s.admin, "GET /v1/players/"+player, nil))
	}
	queues := func(ref string) []wire.Queue {
		return as[wire.Queues](s.do(s.admin, "GET /v1/proxies/"+ref+"/queues", nil)).Items
	}
	require.JSONEq(t, `{"player":"a/b","playing":[],"seats":[],"waiting":[],"recent":[],"partial":false}`, s.do(s.admin, "GET /v1/players/a%2Fb", nil).text)
	s.do(s.admin, "GET /v1/players/a%00", nil).refused(422, wire.Invalid)
	require.Equal(t, []wire.Queue{}, queues("main"))

	_, seat := s.play("main", 1)
	held := as[wire.Joined](s.do(s.ann, "POST /v1/proxies/main/join", nil).is(200))
	s.do(s.bob, "POST /v1/proxies/main/join", nil).is(202)
	s.do(s.bob, "POST /v1/parties", nil).is(201)

	playing := find("player0").Playing
	require.Len(t, playing, 1)
	require.Equal(t, []string{"Main", seat.InstanceID, seat.Channel}, []string{playing[0].ProxyName, playing[0].InstanceID, playing[0].Channel})
	require.Equal(t, held.InstanceID, find("ann").Seats[0].InstanceID)
	require.NotContains(t, s.do(s.admin, "GET /v1/players/ann", nil).text, held.Ticket)
	s.until("the reason is known", func() bool { return queues("main")[0].Reason == wire.ReasonFull })
	require.Equal(t, []wire.Queue{{Zone: "field", Players: 1, Reason: wire.ReasonFull}}, queues("main"))
	bob := find("bob")
	require.Equal(t, []wire.Standing{{ProxyID: playing[0].ProxyID, ProxyName: "Main", Zone: "field", Position: 1, Reason: wire.ReasonFull}}, bob.Waiting)
	require.Equal(t, "bob", bob.Party.Leader)

	capped := s.create(s.ann, object{"max_players": 1})
	s.do(s.ann, "POST /v1/proxies/"+capped.ID+"/join", nil).is(202)
	s.do(s.bob, "POST /v1/proxies/"+capped.ID+"/join", nil).is(202)
	require.Equal(t, []wire.Queue{{Players: 1, Reason: wire.ReasonFull}, {Zone: "field", Players: 1, Reason: wire.ReasonStarting}}, queues(capped.ID))
	require.Len(t, find("bob").Waiting, 2)

	s.do(s.admin, "POST /v1/collections/"+seat.CollectionID+"/archive", object{"drain": "0s"})
	s.until("the visit is over", func() bool { return len(find("player0").Recent) == 1 })
	gone := find("player0")
	require.Empty(t, gone.Playing)
	require.NotNil(t, gone.Recent[0].Until)
}

func TestLaunchURL(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	apply := func(keys string) answer {
		return s.do(s.admin, "POST /v1/apply", strings.Replace(worlds, "command: [game]", keys, 1))
	}
	for url, why := range map[string]string{
		"javascript:alert(1)": "not safe", "JavaScript:alert(1)": "not safe", "data:text/html,{ticket}": "not safe", "file:///x": "not safe",
		" javascript:alert(1)": "scheme", "java\tscript:alert(1)": "control character", "{url}": "scheme", "//host/{ticket}": "scheme",
		"game://{tiket}": "{ticket}", "game://{port.web}": "unknown placeholder", "game://a b": "%20",
	} {
		require.Contains(t, apply(fmt.Sprintf("command: [game], launch_url: %q", url)).refused(422, wire.Invalid), why, url)
	}
	require.Contains(t, apply("command: [game], client: mine").refused(422, wire.Invalid), "demo")

	apply(`command: [worldtree, demo], url: "ws://{host}:{port.game}/?a=b c&d", launch_url: "game://{host}:{port.game}/{proxy}?u={url}&t={ticket}"`).is(200)
	events, _ := s.dial(s.ann, "/v1/events", "")
	events.await("hello")
	s.do(s.ann, "POST /v1/proxies/main/join", nil).is(202)
	s.link()
	seat := as[wire.Joined](s.do(s.ann, "POST /v1/proxies/main/join?wait=30s", nil).is(200))
	want := "game://127.0.0.1:7777/" + s.proxy("", "main").ID + "?u=ws%3A%2F%2F127.0.0.1%3A7777%2F%3Fa%3Db%20c%26d&t=" + seat.Ticket
	require.Equal(t, want, seat.Connection.LaunchURL)
	require.Equal(t, wire.ClientDemo, seat.Connection.Client)
	events.await("ticket", want)
}
