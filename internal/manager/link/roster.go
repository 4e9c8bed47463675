package link

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// A roster may be older than the `leave` that overtook it, by about this much.
	leaveLag = time.Second
	// A roster may list this many more than the instance holds.
	rosterMargin = 10_000
	// maxKnownBeat is the largest heartbeat that a link remembers.
	maxKnownBeat = 16 << 10
	// batchesPerBeat is how many batches of routine heartbeats are recorded in one heartbeat period.
	batchesPerBeat = 10
)

var heartbeatFrame = socket.Encode(wire.Header{Type: "heartbeat"})

func (s *session) hello(m wire.Roster) error {
	if err := s.checkRoster(&m); err != nil {
		return err
	}
	row, err := s.store.ProxyWithProfile(s.open, s.fence.ProxyID)
	if err != nil {
		s.Excuse(s.fence.InstanceID, err)
		return err
	}
	i := s.row.Instance
	start := wire.Start{
		Header: wire.Header{Type: "start", ID: m.ID}, InstanceID: i.ID, CollectionID: i.CollectionID,
		Channel: world.Channel(i.Zone, i.Shard), Zone: i.Zone, Kind: i.Kind, Map: i.Map, MaxPlayers: i.MaxPlayers,
		HeartbeatSeconds: int(s.heartbeat().Seconds()),
		Proxy: wire.StartProxy{
			ID: row.Proxy.ID, Name: row.Proxy.Name, Mode: row.Proxy.Mode, Data: row.Proxy.Data, Realm: row.Profile.Realm,
			Settings: row.Profile.Settings.Values(row.Proxy.Settings),
		},
	}
	if i.State == wire.Starting && s.row.Build.Wrap != nil {
		left := s.row.Container.AttemptAt.Add(row.Profile.StartTimeout.Std()).Sub(s.clock.Now())
		start.ReadyWithin = max(left.Round(time.Millisecond), time.Millisecond).Seconds()
	}
	for _, z := range row.Profile.Zones {
		start.Zones = append(start.Zones, wire.StartZone{
			Name: z.Name, Kind: z.Kind, Map: row.Profile.MapOf(z, row.Proxy.Map),
		})
	}
	s.seatHold.Store(int64(row.Profile.SeatHold))
	s.settings.Store(&start.Proxy.Settings)
	s.reply(start)
	if !s.greeted {
		s.greeted, s.fence.Realm = true, row.Profile.Realm
		s.listen(len(row.Profile.Settings) > 0)
	}
	// No visit is closed yet: the game may be about to send again a `leave` that the last link lost.
	s.recordRoster(m, false, false)
	return nil
}

// knownBeat is the last valid heartbeat. Most repeat it byte for byte, and need no parsing.
type knownBeat struct {
	frame  string
	roster wire.Roster
}

func (s *session) parseBeat(frame []byte) error {
	return decoded(func(s *session, m wire.Roster) error {
		if err := s.checkRoster(&m); err != nil {
			return err
		}
		if len(frame) <= maxKnownBeat {
			s.lastBeat = knownBeat{string(frame), m}
		}
		s.beat(m)
		return nil
	})(s, frame)
}

// repeatBeat takes a repeated heartbeat without parsing it, and reports whether frame was one.
func (s *session) repeatBeat(frame []byte) bool {
	if len(frame) == 0 || string(frame) != s.lastBeat.frame {
		return false
	}
	s.started()
	defer s.finished()
	if pending := s.pending.Load(); pending <= 0 || pending > maxPending {
		return false
	}
	s.beat(s.lastBeat.roster)
	return true
}

func (s *session) beat(m wire.Roster) {
	s.unread = 0
	answer := s.answersBeats()
	if answer && m.ID != nil { // the game waits for this reply, so it is not batched
		s.conn.Send(socket.Encode(m.Header))
	}
	s.recordRoster(m, true, answer && m.ID == nil)
}

// checkRoster refuses a roster that is not valid, and otherwise drops its repeats and sanitizes its Unticketed.
func (s *session) checkRoster(m *wire.Roster) (err error) {
	if most := s.row.Instance.MaxPlayers + rosterMargin; len(m.Players) > most {
		return world.Invalid("players", "lists %d; the limit is %d", len(m.Players), most)
	}
	for _, present := range m.Players {
		if err := world.CheckRequired("players[].player", present.Player, world.MaxKey); err != nil {
			return err
		}
	}
	slices.SortFunc(m.Players, func(a, b wire.Presence) int {
		return cmp.Or(cmp.Compare(a.Player, b.Player), cmp.Compare(a.Visit, b.Visit))
	})
	m.Players = slices.Compact(m.Players)
	m.Unticketed, err = cleanUnticketed(m.Unticketed)
	return err
}

// recordRoster records a roster, and if closing, closes the visits that it leaves out.
// A heartbeat that changes nothing is held back with its answer, so that many share their round trips.
func (s *session) recordRoster(m wire.Roster, closing, answer bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.releaseBeat()
	maps.DeleteFunc(s.left, func(_ wire.Presence, at time.Time) bool {
		return !at.IsZero() && time.Since(at) > leaveLag
	})
	seenAt := s.clock.Now()
	joinable := m.Joinable == nil || *m.Joinable
	cutoff := s.rosterCutoff(seenAt)
	listed, same := s.listed.after(m.Players, s.left, cutoff)
	changed := s.recordUnticketed(m.Unticketed)
	routine := closing && !changed && joinable == s.joinable && same
	s.heard, s.joinable, s.listed = time.Now(), joinable, listed
	var closeBefore *time.Time
	roster, known := m.Players, s.openVisits
	if routine && listed.hasAll(known) {
		roster = nil // it would close none of those, and any other is known by the next heartbeat
	} else if closing {
		closeBefore = &cutoff
	}
	s.heldBeat = func() func() {
		if answer {
			s.conn.Send(heartbeatFrame)
		}
		beat := s.store.Heartbeat(s.fence, roster, closeBefore, seenAt, known)
		return func() { s.applyBeat(beat, m.Players) }
	}
	if routine {
		s.holdBeat(s)
	} else {
		s.releaseBeat()
	}
}

// releaseBeat submits the heartbeat that is held back, if any, and queues its step. The caller has s.mu.
func (s *session) releaseBeat() {
	if submit := s.heldBeat; submit != nil {
		s.heldBeat = nil
		s.started()
		s.steps.Add(step{run: submit()})
	}
}

// holdBeat has a session's heartbeat released with the next batch, which is at once if none has gone lately.
func (h *Hub) holdBeat(s *session) {
	h.beatsOnce.Do(func() {
		h.beats.Flush = func(sessions []*session) {
			for _, s := range sessions {
				s.mu.Lock()
				s.releaseBeat()
				s.mu.Unlock()
			}
			time.Sleep(h.heartbeat() / batchesPerBeat)
		}
	})
	h.beats.Add(s)
}

// refresh reads the instance's row again, between heartbeats.
func (s *session) refresh() {
	if s.stale.Swap(true) {
		return
	}
	s.then(func() {
		s.stale.Store(false)
		s.order(func() func() {
			beat := s.reread()
			return func() { s.applyBeat(beat, nil) }
		})
	})
}

// reread submits a heartbeat with no roster, which reads the instance and leaves the time at which the game was
// last heard as it is. The caller has s.mu.
func (s *session) reread() *postgres.HeartbeatResult {
	return s.store.Heartbeat(s.fence, nil, nil, s.clock.Now().Add(-time.Since(s.heard)), s.openVisits)
}

// applyBeat waits for a heartbeat to commit, and acts on the instance as the database has it.
// reported is the roster that came with the heartbeat; the game is told to evict those whose visits are closed.
func (s *session) applyBeat(beat *postgres.HeartbeatResult, reported []wire.Presence) {
	if err := s.fenced(&beat.Op, &beat.Outcome); err != nil {
		s.reportInternal(err, "record a heartbeat")
		s.endOn(err)
		return
	}
	if s.row.Build.CountsConnections() {
		s.unticketed = beat.Unticketed
	}
	open := beat.Open()
	s.mu.Lock()
	s.openVisits = open
	s.mu.Unlock()
	clear(s.visits)
	for n, player := range open.Players {
		s.visits[player] = open.Numbers[n]
	}
	maps.DeleteFunc(s.evicting, func(player string, visit int64) bool { return s.visits[player] != visit })
	if beat.Closed > 0 {
		s.occupancy.Refresh(s.fence.ProxyID)
	}
	for _, present := range reported {
		if s.visits[present.Player] != present.Visit && !s.hasLeft(present) {
			s.reply(wire.Evict{
				Header: wire.Header{Type: "evict"},
				Player: present.Player, Visit: present.Visit, Reason: "visit_closed",
			})
		}
	}

	switch beat.State {
	case wire.Starting:
		s.recordReady()
		s.assign()
	case wire.Ready:
		s.renew(beat)
		s.assign()
	case wire.Draining:
		s.tellDrain(beat)
	}
}

func (s *session) hasLeft(present wire.Presence) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, left := s.left[present]
	return left
}

// renew offers the seats of the instance in Redis, for three heartbeats from when the game was last heard.
func (s *session) renew(beat *postgres.HeartbeatResult) {
	i := s.row.Instance
	if s.connection == nil { // an older link recorded it
		row, err := s.store.InstanceGet(context.Background(), i.ID)
		if err != nil {
			s.report(err, "read an instance")
			return
		}
		s.connection = row.Instance.Connection
	}
	offer := seats.Offer{
		Where: wire.Joined{
			CollectionID: i.CollectionID, InstanceID: i.ID, Channel: world.Channel(i.Zone, i.Shard),
			Connection: s.connection,
		},
		Zone: i.Zone, Version: s.row.Build.Version, Link: s.fence.Link,
		MaxPlayers: i.MaxPlayers, SoftCap: i.SoftCap, Claim: i.Claim, Members: i.Members,
		Unticketed: s.unticketed,
	}
	open := beat.Open()
	offer.Roster = make([]seats.Occupant, len(open.Players))
	for n, player := range open.Players {
		offer.Roster[n] = seats.Occupant{Player: player, Visit: open.Numbers[n], Character: &open.Characters[n]}
	}
	s.mu.Lock()
	offer.Retired = beat.Retired
	offer.Joinable = s.joinable && !beat.Retired && !beat.Strained
	offer.Life = 3*s.heartbeat() - time.Since(s.heard)
	for present := range s.listed {
		if _, open := s.visits[present.Player]; !open { // a closed visit fills a seat until it is gone
			offer.Roster = append(offer.Roster, seats.Occupant{Player: present.Player, Visit: present.Visit})
		}
	}
	s.mu.Unlock()
	if offer.Life > 0 {
		s.report(s.seats.Renew(context.Background(), s.fence.ProxyID, offer, &s.matched), "renew an offer")
	}
}
