package seats_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/redis"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { stores.Main(m) }

func TestScriptsNeverOversellOrOvertakeAndLeaveNoKey(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { play(t, stores.Redis(t), seed, 200) })
	}
	t.Run("miniredis", func(t *testing.T) { play(t, "redis://"+miniredis.RunT(t).Addr(), 1, 25) })
}

const shardSize = 3

var (
	players = []string{"p0", "p1", "p2", "p3", "p4", "p5", "p6", "p7", "p8", "p9", "p10", "p11"}
	shards  = map[string]string{"town-0": "town", "town-1": "town", "cave-0": "cave"}
	profile = world.Profile{Zones: []world.Zone{
		{Name: "town", MaxPlayers: shardSize, Open: true}, {Name: "cave", MaxPlayers: shardSize, Open: true},
	}}
	zones = seats.DescribeZones(profile)
)

// model is what the games and players know, apart from Redis.
type model struct {
	*seats.Seats
	t      *testing.T
	terms  seats.AccessState
	serial int64
	inside map[string]visit
	lines  map[string][]string // by zone, the leaders in their order of arrival
	status map[string]seats.Answer
	// matches has a *seats.Match for each instance.
	matches sync.Map
}

type visit struct {
	instance string
	number   int64
}

func play(t *testing.T, url string, seed uint64, steps int) {
	client, err := redis.Connect(url)
	require.NoError(t, err)
	defer client.Close()
	clk, random, installation := &clock.Clock{}, rand.New(rand.NewPCG(seed, 0)), uuid.NewString()
	m := &model{
		Seats: seats.New(client, installation, clk, func(string) {}), t: t,
		terms: seats.AccessState{Revision: 1, Cap: int(seed%2) * 7}, inside: map[string]visit{}, lines: map[string][]string{},
	}
	for id := range shards {
		m.renew(id)
	}
	for range steps {
		player, other, zone := players[random.IntN(12)], players[random.IntN(12)], []string{"town", "cave"}[random.IntN(2)]
		switch step := random.IntN(10); {
		case step < 3:
			m.join(zone, player)
		case step < 4 && other != player:
			m.join(zone, player, other)
		case step < 7:
			m.admit(player)
		case step < 8:
			m.leave(player)
		case step < 9:
			require.NoError(t, m.Cancel(t.Context(), "proxy", player))
		default:
			m.renew(zone + "-0")
		}
		m.check()
	}

	clk.Advance(2 * time.Hour)
	_, err = m.Observe(t.Context(), "proxy", m.terms, profile, nil, clk.Now(), false)
	require.NoError(t, err)
	for _, left := range contents(t, client, "wt:"+installation[:8]+":{proxy}:") {
		require.Regexp(t, `^(|arrivals|demand|seen|sweep|zones|origin:.*)$`, left, "all that has ended leaves no record")
	}
	_, err = m.Observe(t.Context(), "proxy", m.terms, profile, nil, clk.Now(), true)
	require.NoError(t, err)
	for key, left := range stores.Lifetimes(t, url, "wt:"+installation[:8]+":{proxy}:") {
		require.Regexp(t, `:(access|closed)$`, key)
		require.Positive(t, left, key)
	}
}

func (m *model) renew(id string) {
	offer := seats.Offer{Where: wire.Joined{InstanceID: id}, Zone: shards[id], Link: 1, MaxPlayers: shardSize, SoftCap: 2, Joinable: true, Life: time.Hour}
	for _, player := range slices.Sorted(maps.Keys(m.inside)) {
		if v := m.inside[player]; v.instance == id {
			offer.Roster = append(offer.Roster, seats.Occupant{Player: player, Visit: v.number, Character: unnamed})
		}
	}
	match, _ := m.matches.LoadOrStore(id, &seats.Match{})
	require.NoError(m.t, m.Renew(m.t.Context(), "proxy", offer, match.(*seats.Match)))
}

var unnamed = new("")

func TestARepeatedRosterStillMendsItsSeats(t *testing.T) {
	client, err := redis.Connect(stores.Redis(t))
	require.NoError(t, err)
	defer client.Close()
	clk := &clock.Clock{}
	m := &model{
		Seats: seats.New(client, uuid.NewString(), clk, func(string) {}), t: t,
		terms: seats.AccessState{Revision: 1}, inside: map[string]visit{"p0": {"town-0", 1}},
	}
	for name, fault := range map[string]func() error{
		"none":         func() error { return nil },
		"a lost exit":  func() error { return <-m.Enter("proxy", "town-0", wire.Presence{Player: "p1", Visit: 2}, "", "") },
		"a lost seat":  func() error { return <-m.Exit("proxy", "town-0", wire.Presence{Player: "p0", Visit: 1}, 0) },
		"all was lost": func() error { return m.Purge(t.Context()) },
	} {
		m.renew("town-0")
		m.renew("town-0")
		require.NoError(t, fault())
		m.renew("town-0")
		seen, err := m.Observe(t.Context(), "proxy", m.terms, profile, []string{"town-0"}, clk.Now(), false)
		require.NoError(t, err)
		require.Equal(t, 1, seen.Shards["town-0"].Used, name)
	}
}

// join asks for those who are not waiting or holding a ticket. Those who are inside travel.
func (m *model) join(zone string, group ...string) {
	_, travels := m.inside[group[0]]
	ask := &seats.Request{AccessState: m.terms, Zones: zones, First: "town", Entry: seats.Entry{Zone: zone, Revision: 1, HoldMS: 3_600_000, Travel: travels}}
	for _, player := range group {
		v, in := m.inside[player]
		if status := m.status[player].Status; status == wire.StatusQueued || status == wire.StatusReady || in != travels || shards[v.instance] == zone {
			return
		}
		m.serial++
		ask.Entry.Players = append(ask.Entry.Players, seats.Member{ID: player, Ticket: fmt.Sprint("t", m.serial)})
	}
	answer, err := m.Join(m.t.Context(), "proxy", ask)
	require.NoError(m.t, err)
	if answer.Status == wire.StatusReady {
		require.Len(m.t, answer.Tickets, len(group))
	}
	if m.terms.Cap == 0 || !travels { // travellers do not wait behind newcomers at the cap
		m.lines[zone] = append(m.lines[zone], group[0])
	}
}

func (m *model) redeem(instanceID, ticket string) (hold *seats.Hold) {
	done := make(chan error, 1)
	m.Redeem("proxy", instanceID, ticket, func(found *seats.Hold, err error) {
		hold = found
		done <- err
	})
	require.NoError(m.t, <-done)
	return hold
}

func (m *model) admit(player string) {
	seat := m.status[player].Joined("")
	if seat.Status != wire.StatusReady {
		return
	}
	hold := m.redeem(seat.InstanceID, seat.Ticket)
	require.Equal(m.t, player, hold.Player)
	m.leave(player)
	m.serial++
	m.inside[player] = visit{seat.InstanceID, m.serial}
	require.NoError(m.t, <-m.Enter("proxy", seat.InstanceID, wire.Presence{Player: player, Visit: m.serial}, "", seat.Ticket))
}

func (m *model) leave(player string) {
	if v, in := m.inside[player]; in {
		delete(m.inside, player)
		require.NoError(m.t, <-m.Exit("proxy", v.instance, wire.Presence{Player: player, Visit: v.number}, 0))
	}
}

func (m *model) check() {
	var err error
	m.status, err = m.Status(m.t.Context(), "proxy", players...)
	require.NoError(m.t, err)

	used, seated := map[string]int{}, 0
	for _, player := range players {
		v, in := m.inside[player]
		held := m.status[player].Joined("").InstanceID
		used[v.instance]++
		used[held]++
		if in || held != "" {
			seated++
		}
	}
	for id := range shards {
		require.LessOrEqual(m.t, used[id], shardSize, "%s is oversold", id)
	}
	if m.terms.Cap > 0 {
		require.LessOrEqual(m.t, seated, m.terms.Cap, "the world is oversold")
	}

	for zone, line := range m.lines {
		waits := false
		for _, leader := range line {
			require.False(m.t, waits && m.status[leader].Status == wire.StatusReady, "%s overtook in %v", leader, line)
			waits = waits || m.status[leader].Status == wire.StatusQueued
		}
		m.lines[zone] = slices.DeleteFunc(line, func(leader string) bool { return m.status[leader].Status != wire.StatusQueued })
	}
}
