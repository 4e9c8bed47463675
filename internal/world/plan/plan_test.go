package plan_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/internal/world/plan"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// steps puts a plan into words. Ids count from 1, in the order of the starts.
func steps(p plan.Plan) (words []string) {
	say := func(so bool, format string, args ...any) {
		if so {
			words = append(words, fmt.Sprintf(format, args...))
		}
	}
	say(p.Open, "open")
	for _, s := range p.Start {
		say(true, "start %s", world.Channel(s.Zone.Name, s.Shard))
	}
	for _, d := range p.Drain {
		say(true, "drain %s %s", d.ID, d.Reason)
	}
	for _, e := range p.End {
		say(true, "%s %s: %.40s", e.State, e.ID, e.Reason)
	}
	say(p.Retire != nil, "retire %v", p.Retire)
	say(p.Blame != nil, "blame the revision")
	say(p.Retry != nil, "retry %v", p.Retry)
	say(p.Release != nil, "release %v", p.Release)
	say(p.Forget != nil, "forget %v", p.Forget)
	if p.Stop != nil {
		say(true, "stop %s", p.Stop.Reason)
	}
	say(p.Archive, "archive")
	say(p.EndProxy, "end proxy")
	for _, zone := range []string{plan.Everywhere, town.Name, crypt.Name} {
		say(p.Reasons[zone].Reason != "", "%s waits: %s", zone, p.Reasons[zone].Reason)
	}
	return words
}

func (s *sim) town() *world.Zone     { return &s.Profile.Zones[0] }
func (s *sim) first() *plan.Instance { return &s.Instances[0] }
func (s *sim) starting(n int)        { s.join(town.Name, n, 1); s.settle() }
func (s *sim) archive()              { s.stop(plan.Stop{Reason: "admin"}) }

// skip moves time with no pass, while the linked games send heartbeats.
func (s *sim) skip(d time.Duration) {
	s.Now = s.Now.Add(d)
	s.each(func(i *plan.Instance) {
		if i.Linked {
			i.SeenAt = s.Now
		}
	})
}

func (s *sim) dungeon() { s.join(crypt.Name, 1, 2); s.wait(0, s.behave) } // its members are 1 and 2, and it is 3

func TestRules(t *testing.T) {
	type want = []string
	for _, c := range []struct {
		name  string
		given func(*sim)
		want  want
	}{
		{"min_shards wake no world", func(s *sim) { s.town().MinShards = 2 }, nil},
		{"a join wakes its zone alone", func(s *sim) { s.join("town", 1, 1) }, want{"open", "start town:alpha"}},
		{"min_shards start with the collection", func(s *sim) { s.town().MinShards = 2; s.join("crypt", 1, 1) },
			want{"open", "start town:alpha", "start town:bravo", "start crypt:alpha"}},
		{"100 joins start 3 shards", func(s *sim) { s.join("town", 100, 1) }, want{"open", "start town:alpha", "start town:bravo", "start town:charlie"}},
		{"starting shards are supply", func(s *sim) { s.starting(100); s.join("town", 20, 1) }, nil},
		{"one more than they seat", func(s *sim) { s.starting(100); s.join("town", 21, 1) }, want{"start town:delta"}},
		{"a party needs one shard", func(s *sim) { s.run(38); s.join("town", 1, 3) }, want{"start town:bravo"}},
		{"max_shards", func(s *sim) { s.town().MaxShards = 1; s.run(41) }, nil},
		{"a draining shard counts towards max_shards", func(s *sim) { s.town().MaxShards = 1; s.run(41); s.drain(s.first(), "admin", false) },
			want{"town waits: stopping"}},
		{"a draining shard keeps its channel", func(s *sim) { s.run(1); s.drain(s.first(), "admin", false); s.join("town", 1, 1) }, want{"start town:bravo"}},
		{"under soft_cap", func(s *sim) { s.town().SoftCap = 30; s.run(28); s.join("town", 1, 1) }, nil},
		{"at soft_cap", func(s *sim) { s.town().SoftCap = 30; s.run(29); s.join("town", 1, 1) }, want{"start town:bravo"}},
		{"not joinable is not soft_cap", func(s *sim) { s.town().SoftCap = 30; s.run(1); s.first().Seats.Joinable = false }, nil},
		{"not joinable is no supply", func(s *sim) { s.run(1); s.first().Seats.Joinable = false; s.join("town", 1, 1) }, want{"start town:bravo"}},

		{"an empty shard lasts for idle", func(s *sim) { s.run(41); s.leave(s.find("2"), 1); s.skip(idle - 1) }, nil},
		{"and then stops", func(s *sim) { s.run(41); s.leave(s.find("2"), 1); s.skip(idle) }, want{"drain 2 empty"}},
		{"unless min_shards wants it", func(s *sim) { s.town().MinShards = 2; s.run(1); s.skip(idle) }, nil},
		{"or soft_cap does", func(s *sim) { s.town().SoftCap = 30; s.run(30); s.skip(idle) }, nil},
		{"or Redis has forgotten it", func(s *sim) { s.run(41); s.find("2").Seats = nil; s.skip(idle) }, nil},
		{"an empty world lasts for idle", func(s *sim) { s.run(1); s.empty(); s.settle(); s.skip(idle - 1) }, nil},
		{"and then stops whole", func(s *sim) { s.run(1); s.empty(); s.settle(); s.skip(idle) }, want{"stop idle"}},
		{"also if it was seen empty late", func(s *sim) { s.run(1); s.empty(); s.skip(time.Second); s.settle(); s.skip(idle - 1) }, nil},
		{"a visit between passes counts", func(s *sim) {
			s.run(1)
			s.empty()
			s.settle()
			s.skip(idle)
			s.first().Seats.VacantSince = s.Now.Add(-time.Second)
		}, nil},
		{"an open visit counts", func(s *sim) { s.run(1); s.empty(); s.settle(); s.first().Players = 1; s.skip(idle) }, nil},
		{"a game that is done", func(s *sim) { s.run(1); s.end("1"); s.Collection.Done = true }, want{"release [1]", "stop done"}},

		{"a new build starts a replacement", func(s *sim) { s.run(1); s.patch() }, want{"start town:bravo"}},
		{"even at max_shards", func(s *sim) { s.town().MaxShards = 2; s.run(41); s.patch() }, want{"start town:charlie"}},
		{"the old shard serves until that is ready", func(s *sim) { s.run(1); s.patch(); s.settle() }, nil},
		{"and is then retired", func(s *sim) { s.run(1); s.patch(); s.settle(); s.each(s.ready) }, want{"retire [1]"}},
		{"and goes when empty", func(s *sim) { s.run(1); s.patch(); s.run(0); s.empty() }, want{"drain 1 rollout"}},
		{"or at the deadline", func(s *sim) { s.run(1); s.patch(); s.run(0); s.Build.Deadline = s.Now }, want{"drain 1 rollout"}},
		{"but not without a replacement", func(s *sim) { s.run(1); s.patch(); s.settle(); s.Build.Deadline = s.Now }, nil},
		{"a move to another machine has no deadline", func(s *sim) {
			s.run(1)
			s.Build.Deadline, s.Containers["1"] = s.Now, plan.Container{State: wire.Running, Placed: true, Leaving: true}
			s.run(0)
			require.True(s.t, s.find("1").Retired)
		}, nil},
		{"a server that was passed over costs no back-off", func(s *sim) {
			s.Build.OnTrial = true
			s.starting(1)
			s.Containers["1"] = plan.Container{State: wire.Gone, Reason: "refused", PassedOver: true}
		}, want{"failed 1: refused"}},
		{"one shard is never run twice", func(s *sim) { s.town().MaxShards = 1; s.run(1); s.patch() }, nil},
		{"it is drained at the deadline", func(s *sim) { s.town().MaxShards = 1; s.run(1); s.patch(); s.Build.Deadline = s.Now },
			want{"drain 1 rollout", "town waits: stopping"}},
		{"a revision on trial is blamed", func(s *sim) { s.Build.OnTrial = true; s.starting(1); s.crash(s.first()) },
			want{"failed 1: exit 1", "blame the revision", "town waits: start_failed"}},
		{"a game that is done at once is backed off", func(s *sim) {
			s.town().MinShards = 1
			s.run(1)
			s.end("1")
			s.Backoff = map[string]plan.Backoff{"town": {Failures: 1, FailedAt: s.Now, RetryAt: s.Now}}
			s.Quits = []plan.Quit{{Zone: "town", StartedAt: s.Now, ReadyAt: s.Now, EndedAt: s.Now}}
		}, want{"release [1]"}},

		{"always_on wakes", func(s *sim) { s.Proxy.AlwaysOn = true }, want{"open", "start town:alpha"}},
		{"unless closed", func(s *sim) { s.Proxy = plan.Proxy{AlwaysOn: true, Closed: true} }, nil},
		{"or ended", func(s *sim) { s.Proxy = plan.Proxy{AlwaysOn: true, Ended: true} }, nil},
		{"or shutting down", func(s *sim) { s.Proxy.AlwaysOn, s.Closing = true, true }, want{"* waits: stopping"}},
		{"always_on is never idle", func(s *sim) { s.Proxy.AlwaysOn = true; s.run(0); s.skip(2 * idle) }, nil},
		{"closed sends nobody away", func(s *sim) { s.run(1); s.Proxy.Closed = true }, nil},
		{"ended", func(s *sim) { s.run(1); s.Proxy.Ended = true }, want{"stop proxy_ended", "* waits: stopping"}},
		{"shutdown", func(s *sim) { s.run(1); s.Closing = true }, want{"stop shutdown", "* waits: stopping"}},
		{"ends_with_collection", func(s *sim) { s.Proxy.EndsWithCollection = true; s.run(1); s.archive(); s.end("1") },
			want{"release [1]", "archive", "end proxy"}},
		{"ends_with_any_instance", func(s *sim) { s.Proxy.EndsWithAnyInstance = true; s.run(41); s.end("2") },
			want{"release [2]", "stop instance_ended", "end proxy", "* waits: stopping"}},

		{"joins wait while it stops", func(s *sim) { s.run(1); s.archive(); s.join("town", 1, 1) }, want{"* waits: stopping"}},
		{"and start the next collection", func(s *sim) { s.run(1); s.archive(); s.join("town", 1, 1); s.end("1"); s.apply(s.look()) },
			want{"open", "start town:alpha"}},
		{"the drain deadline", func(s *sim) { s.run(1); s.archive(); s.skip(30 * time.Second) },
			want{"stopped 1: admin; the game did not say done before ", "release [1]", "* waits: stopping"}},
		{"is put off by an outage", func(s *sim) { s.run(1); s.archive(); s.skip(time.Hour); s.HealthySince = s.Now }, want{"* waits: stopping"}},
		{"a game that never linked is not drained", func(s *sim) { s.starting(1); s.archive() }, want{"stopped 1: admin", "release [1]", "* waits: stopping"}},
		{"a dead host strands no world", func(s *sim) {
			s.run(1)
			s.archive()
			s.end("1")
			s.Containers["1"] = plan.Container{State: wire.Stopping, Placed: true, StoppingAt: s.Now}
		}, want{"archive"}},
		{"and is forgotten in the end", func(s *sim) {
			s.Containers["1"] = plan.Container{State: wire.Stopping, Placed: true, StoppingAt: s.Now.Add(-time.Hour)}
		}, want{"forget [1]"}},

		{"a crash", func(s *sim) { s.run(1); s.crash(s.first()) }, want{"failed 1: exit 1"}},
		{"its last words are awaited", func(s *sim) { s.run(1); s.crash(s.first()); s.first().Linked = true }, nil},
		{"it is replaced if wanted", func(s *sim) { s.town().MinShards = 1; s.run(1); s.crash(s.first()); s.apply(s.look()) }, want{"start town:alpha"}},
		{"and not otherwise", func(s *sim) { s.run(1); s.crash(s.first()); s.apply(s.look()) }, nil},
		{"start_timeout", func(s *sim) { s.starting(1); s.skip(time.Minute) },
			want{"failed 1: the game did not link within start_timeo", "release [1]", "town waits: start_failed"}},
		{"a start that nobody confirms", func(s *sim) {
			s.starting(1)
			s.Containers["1"] = plan.Container{State: wire.Requested, AttemptAt: s.Now}
			s.skip(plan.StartCall + 2*time.Second)
		}, want{"failed 1: the provider did not confirm the start", "release [1]", "town waits: start_failed"}},
		{"a failed start that nobody waits for", func(s *sim) { s.starting(1); clear(s.lines); s.crash(s.first()); s.apply(s.look()) },
			want{"stop start_failed: exit 1", "town waits: start_failed"}},
		{"link_timeout", func(s *sim) { s.run(1); s.Now = s.Now.Add(time.Minute) }, want{"failed 1: the game was silent for link_timeout (1m", "release [1]"}},
		{"does not count an outage", func(s *sim) { s.run(1); s.Now = s.Now.Add(time.Hour); s.HealthySince = s.Now.Add(-59 * time.Second) }, nil},
		{"no capacity is no failure", func(s *sim) { s.noRoom = true; s.starting(1); s.skip(time.Hour) }, want{"retry [1]", "town waits: no_capacity"}},
		{"and is awaited only while wanted", func(s *sim) { s.noRoom = true; s.starting(41); s.lines["town"] = s.lines["town"][1:] },
			want{"drain 2 empty", "town waits: no_capacity"}},

		{"a dungeon for each group", func(s *sim) { s.join("crypt", 2, 2) }, want{"open", "start crypt:alpha", "start crypt:bravo"}},
		{"and only one", func(s *sim) { s.join("crypt", 2, 2); s.settle() }, nil},
		{"a member waits for the same one", func(s *sim) {
			s.dungeon()
			s.lines["crypt"] = []plan.Group{{Size: 1, Claim: world.SoloClaim("2"), Members: []string{"2"}}}
		}, nil},
		{"an empty dungeon goes soon", func(s *sim) { s.dungeon(); s.empty(); s.skip(2 * time.Second) }, want{"drain 3 empty"}},
		{"a dungeon is never replaced", func(s *sim) { s.dungeon(); s.crash(s.first()); s.apply(s.look()) }, nil},
		{"a dungeon that has become an area", func(s *sim) {
			s.dungeon()
			s.empty()
			s.skip(2 * time.Second)
			s.Profile.Zones[1].Kind = world.Area
			s.join("crypt", 1, 1)
		}, want{"start crypt:bravo", "drain 3 empty"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newSim(t, town, crypt)
			c.given(s)
			require.Equal(t, c.want, steps(s.look()))
		})
	}
}

func TestARestartStormBacksOffToACap(t *testing.T) {
	for name, fail := range map[string]func(*sim){
		"before ready": func(s *sim) { s.each(s.crash) },
		"after ready":  func(s *sim) { s.each(s.ready); s.each(s.crash) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSim(t, town)
			s.Proxy.AlwaysOn, s.town().MinShards = true, 3
			s.settle()
			var waits []float64
			for range 10 {
				s.skip(time.Second)
				fail(s)
				failed := s.Now
				for s.settle(); len(s.Instances) == 0; s.settle() {
					s.Now = s.next
				}
				waits = append(waits, s.Now.Sub(failed).Seconds())
			}
			require.Equal(t, []float64{0, 1, 2, 4, 8, 16, 32, 60, 60, 60}, waits)
		})
	}
}

func TestABusyZoneIsForgiven(t *testing.T) {
	s := newSim(t, town, crypt)
	s.Backoff = map[string]plan.Backoff{"crypt": {Failures: 9, FailedAt: s.Now, RetryAt: s.Now}}
	for range 15 {
		s.join("crypt", 1, 1)
		s.wait(10*time.Second, s.behave)
	}
	require.Empty(t, s.Backoff)
}

func TestACrashThatIsNoStormHoldsUpNobody(t *testing.T) {
	s := newSim(t, town, crypt)
	s.run(1)
	s.skip(time.Minute)
	s.dungeon()
	s.each(s.crash)
	require.Len(t, s.look().End, 2)
	require.Empty(t, s.look().Backoff)
}

func TestAHugeCrowdIsStartedOverSeveralPasses(t *testing.T) {
	s := newSim(t, town)
	s.town().MaxPlayers, s.town().MaxShards = 1, 250
	s.join("town", 300, 1)
	require.Less(t, len(s.look().Start), 250)
	s.settle()
	require.Len(t, s.Instances, 250)
}
