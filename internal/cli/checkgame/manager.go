package checkgame

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/google/uuid"

	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// prefix catches a game that keeps only the host of its URL.
	prefix       = "/worldtree"
	heartbeat    = time.Second
	writeTimeout = 10 * time.Second
)

// manager is the manager's side of one instance. It answers as a real one does, unless a step says otherwise.
// Only the check's goroutine touches its state: others send it a function on tasks, which check.await runs.
type manager struct {
	assignment wire.Assignment
	start      wire.Start
	saves      *saves
	web        *http.Server
	tasks      chan func()
	life       context.Context
	end        context.CancelFunc

	// hold keeps a message from being answered, and puts it in held.
	hold func(message) bool
	held []message
	// refusals is how many dials are yet to get 503.
	refusals int
	over     bool

	link    *link // the newest
	dials   int
	beats   int
	ports   map[string]int // those that ready named
	roster  message        // the newest hello or heartbeat
	tickets map[string]wire.Presence
	asked   []string               // the tickets that came in admit
	visits  map[wire.Presence]bool // all that the game has been told of, and whether each is open
	commits map[string][]int64     // the revisions of each, by its frame
	// err is the first thing that went wrong, and lost why the game dropped a link unprovoked.
	err    error
	lost   error
	lostAt time.Time
	// stalled means that the link went unserved for so long that a correct game may have dropped it.
	stalled  bool
	servedAt time.Time
	// sentAt is when the game was last sent anything, and silenceEnded when that last came after a long time.
	sentAt, silenceEnded time.Time
}

type link struct {
	conn *websocket.Conn
	// signIn says how the token came, once it has.
	signIn string
	hello  *message
	ready  bool
	// dead means that what the game sends on it goes nowhere.
	dead bool
}

func newManager(zone, mapName string, saves *saves) (*manager, error) {
	listener, err := net.Listen("tcp", host+":0")
	if err != nil {
		return nil, err
	}
	id := uuid.NewString()
	m := &manager{
		assignment: wire.Assignment{
			URL: "http://" + listener.Addr().String() + prefix, Token: rand.Text(), InstanceID: id, Map: mapName,
		},
		start: wire.Start{
			InstanceID: id, CollectionID: uuid.NewString(), Channel: zone + ":alpha",
			Zone: zone, Kind: "area", Map: mapName,
			MaxPlayers: 8, HeartbeatSeconds: int(heartbeat.Seconds()),
			Proxy: wire.StartProxy{ID: uuid.NewString(), Name: "Check"},
			Zones: []wire.StartZone{{Name: zone, Kind: "area", Map: mapName}},
		},
		saves: saves, tasks: make(chan func()), tickets: map[string]wire.Presence{}, visits: map[wire.Presence]bool{},
		commits: map[string][]int64{},
	}
	m.life, m.end = context.WithCancel(context.Background())
	m.web = &http.Server{Handler: m, ReadHeaderTimeout: writeTimeout}
	go func() { _ = m.web.Serve(listener) }() // it ends with close
	return m, nil
}

func (m *manager) close() {
	m.end()
	_ = m.web.Close()
}

// serialized runs f on the check's goroutine, unless the manager closes first.
func (m *manager) serialized(f func()) {
	done := make(chan struct{})
	select {
	case m.tasks <- func() { f(); close(done) }:
		<-done
	case <-m.life.Done():
	}
}

func (m *manager) noteServing() {
	m.stalled = m.stalled || m.link != nil && time.Since(m.servedAt) > 2*heartbeat
	m.servedAt = time.Now()
}

func (m *manager) noteSilence() {
	if !m.sentAt.IsZero() && time.Since(m.sentAt) > 2*heartbeat {
		m.silenceEnded = time.Now()
	}
}

// lose notes that the game has dropped its link. After a silence, as when its process was held up, it is right to.
func (m *manager) lose(why error) {
	m.noteSilence()
	m.lost, m.lostAt, m.stalled = why, time.Now(), m.stalled || time.Since(m.silenceEnded) < 2*heartbeat
}

func (m *manager) fail(err error) { m.err = cmp.Or(m.err, err) }

// ServeHTTP serves the link, and binary saves.
func (m *manager) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	save, isSave := strings.CutPrefix(r.URL.Path, prefix+"/v1/link/saves/")
	if isSave && m.signed(r) {
		m.saves.serve(w, r, save)
		return
	}
	status := http.StatusServiceUnavailable
	m.serialized(func() { status = m.dialled(r) })
	if status != 0 {
		refuseDial(w, status)
		return
	}
	acceptedAt := time.Now()
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		m.serialized(func() {
			m.fail(fault("connecting", "a WebSocket handshake", err.Error(), "Open the link with a WebSocket client."))
		})
		return
	}
	defer conn.CloseNow()
	conn.SetReadLimit(wire.MaxFrame)
	l := &link{conn: conn}
	if m.signed(r) {
		l.signIn = "the Authorization header"
	}
	m.serialized(func() {
		m.opened(l)
		m.sentAt = acceptedAt // the game has waited for an answer since then
	})
	for err == nil {
		var frame []byte
		_, frame, err = conn.Read(m.life)
		m.serialized(func() {
			switch {
			case l.dead:
			case err != nil:
				m.lose(err)
			default:
				m.fail(m.hear(l, frame))
			}
		})
	}
}

// refuseDial answers with a problem, by which a game tells the manager from a proxy.
func refuseDial(w http.ResponseWriter, status int) {
	code := map[int]wire.Code{
		http.StatusUnauthorized: wire.Unauthenticated, http.StatusNotFound: wire.NotFound,
		http.StatusGone: wire.InstanceOver, http.StatusServiceUnavailable: wire.Unavailable,
	}[status]
	problem(w, status, code, "check-game refused this dial")
}

func (m *manager) signed(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && strings.TrimSpace(token) == m.assignment.Token
}

// dialled returns the status that refuses a request, or 0.
func (m *manager) dialled(r *http.Request) int {
	if r.URL.Path != prefix+"/v1/link" {
		if r.Header.Get("Upgrade") != "" && !strings.HasSuffix(r.URL.Path, "/v1/events") {
			m.fail(fault("connecting", "a dial to "+prefix+"/v1/link", fmt.Sprintf("a dial to %.100s", r.URL.Path),
				"Add /v1/link to the whole of "+wire.KeyURL+", which may have a path."))
		}
		return http.StatusNotFound
	}
	m.dials++
	switch {
	case r.Header.Get("Authorization") != "" && !m.signed(r):
		m.fail(fault("connecting", "Authorization: Bearer, a space and "+wire.KeyToken,
			"another Authorization header", "Send the token just as the environment has it."))
		return http.StatusUnauthorized
	case m.refusals > 0:
		m.refusals--
		return http.StatusServiceUnavailable
	case m.over && m.signed(r):
		return http.StatusGone
	}
	return 0
}

func (m *manager) opened(l *link) {
	if m.link != nil {
		if !m.link.dead && m.lost == nil { // a new dial may overtake the last link's end
			m.lose(errors.New("it dialled again"))
		}
		m.link.closeWith(wire.CloseReplaced, "replaced")
	}
	m.link = l
}

func (l *link) closeWith(code websocket.StatusCode, reason string) {
	l.dead = true
	go func() { _ = l.conn.Close(code, reason) }() // the game may be gone
}

// cut drops the link with no close frame.
func (m *manager) cut() {
	m.link.dead = true
	go func(l *link) { _ = l.conn.CloseNow() }(m.link)
}

// finish says that the instance is over.
func (m *manager) finish() {
	m.over, m.lost = true, nil
	m.link.closeWith(wire.CloseOver, string(wire.InstanceOver))
}

// send leaves a failure for the link's reader to notice.
func (m *manager) send(message any) {
	ctx, cancel := context.WithTimeout(m.life, writeTimeout)
	defer cancel()
	m.noteSilence()
	m.sentAt = time.Now()
	_ = m.link.conn.Write(ctx, websocket.MessageText, socket.Encode(message))
}

func (m *manager) refuse(to message, code wire.Code, detail string) {
	m.send(wire.Failure{Header: wire.Header{Type: "error", ID: to.ID}, Code: code, Detail: detail})
}

func (m *manager) lists(who wire.Presence) bool {
	return slices.Contains(m.roster.body.(*wire.Roster).Players, who)
}

func (m *manager) hear(l *link, frame []byte) error {
	heard, err := parse(frame)
	auth, _ := heard.body.(*wire.Auth)
	switch {
	case err != nil:
		return err
	case l.signIn == "" && (auth == nil || auth.Token != m.assignment.Token):
		came := heard.String()
		if auth != nil {
			came += " with another token"
		}
		return fault("connecting",
			wire.KeyToken+" in an Authorization header, or in an auth message before any other", came,
			`Dial with Authorization: Bearer and the token, or send {"type":"auth","token":"…"} first on every link.`)
	case auth != nil:
		l.signIn = cmp.Or(l.signIn, "an auth message")
		if m.over {
			m.finish()
		}
		return nil
	case l.hello == nil && heard.Type != "hello":
		return fault("hello", "hello first on every link", heard.String(),
			"Send hello as soon as a link is open, and hold everything else back until you have.")
	}
	for _, who := range visitsIn(heard) {
		if _, known := m.visits[who]; !known {
			return fault("admit", "only a player and visit that an admitted gave", heard.String(),
				"Let a player in only on admitted, never after bad_ticket, and keep its player and visit as they came.")
		}
	}
	if m.hold != nil && m.hold(heard) {
		m.held = append(m.held, heard)
		return nil
	}
	return m.answer(heard)
}

func visitsIn(m message) []wire.Presence {
	switch b := m.body.(type) {
	case *wire.Roster:
		return b.Players
	case *wire.Leave:
		return []wire.Presence{{Player: b.Player, Visit: b.Visit}}
	case *wire.Write:
		return visitsOf(b.Part())
	case *wire.Commit:
		return visitsOf(b.Saves...)
	}
	return nil
}

func visitsOf(parts ...wire.Part) (visits []wire.Presence) {
	for _, p := range parts {
		if p.Scope == wire.ScopePlayer {
			visits = append(visits, wire.Presence{Player: p.Key, Visit: p.Visit})
		}
	}
	return visits
}

func (m *manager) answer(to message) error {
	reply := func(kind string) wire.Header { return wire.Header{Type: kind, ID: to.ID} }
	switch b := to.body.(type) {
	case *wire.Roster:
		m.roster = to
		if to.Type == "hello" {
			m.link.hello, m.start.Header = &to, reply("start")
			m.send(m.start)
		} else {
			m.beats++
			m.send(reply("heartbeat"))
		}
	case *wire.Readiness:
		m.link.ready, m.ports = true, b.Ports
	case *wire.Admit:
		m.asked = append(m.asked, b.Ticket)
		who, good := m.tickets[b.Ticket]
		delete(m.tickets, b.Ticket)
		if !good {
			m.refuse(to, wire.BadTicket, "the ticket is unknown, used or expired; the player should join again")
			break
		}
		m.visits[who] = true
		m.send(wire.Admitted{Header: reply("admitted"), Player: who.Player, Visit: who.Visit})
	case *wire.Leave:
		m.visits[visitsIn(to)[0]] = false
		if to.ID != nil {
			m.send(reply("left"))
		}
	case *wire.Load:
		saved := m.saves.load(b.Scope + "/" + b.Key)
		m.send(wire.Loaded{
			Header: reply("loaded"), Revision: saved.Revision, Data: saved.Data,
			Size: saved.Size, SHA256: saved.SHA256,
		})
	case *wire.Write:
		if revisions := m.save(to, b.Part()); revisions != nil {
			m.send(wire.Saved{Header: reply("saved"), Revision: revisions[0]})
		}
	case *wire.Commit:
		if m.commits[string(to.frame)] == nil {
			m.commits[string(to.frame)] = m.save(to, b.Saves...)
		}
		if revisions := m.commits[string(to.frame)]; revisions != nil {
			m.send(wire.Committed{Header: reply("committed"), Revisions: revisions})
		}
	case *wire.Subscription:
		m.send(reply(to.Type + "d"))
	case *wire.Publish:
		if to.ID != nil {
			m.send(reply("published"))
		}
	case *wire.Travel:
		m.refuse(to, wire.ReasonNoCapacity, "check-game has only this instance")
	case *wire.Done:
		return notRun("the game ended the instance by itself, with " + to.String())
	}
	return nil
}

// save writes all of some saves and returns their revisions, or else refuses the message.
func (m *manager) save(to message, parts ...wire.Part) (revisions []int64) {
	for _, p := range parts {
		if p.Scope == wire.ScopePlayer && !m.visits[visitsOf(p)[0]] {
			m.refuse(to, wire.StaleVisit, "the visit has ended")
			return nil
		} else if p.Scope != wire.ScopePlayer && m.saves.load(p.Scope+"/"+p.Key).Revision != p.Revision {
			m.refuse(to, wire.Conflict, conflict)
			return nil
		}
	}
	for _, p := range parts {
		name := p.Scope + "/" + p.Key
		saved, _ := m.saves.put(name, m.saves.load(name).Revision, save{Save: wire.Save{Data: p.Data}})
		revisions = append(revisions, saved.Revision)
	}
	return revisions
}
