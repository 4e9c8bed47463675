package checkgame_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"
)

// sketch is a game written from docs/link.md with no SDK. It makes the mistakes that it is told to.
// A player's first line is their ticket. One goroutine runs its turns.
type sketch struct {
	mistakes []string
	turns    chan func()
	link     *websocket.Conn
	links    int
	unheard  int
	lastID   int
	waiting  map[int]request
	players  map[string]guest
	draining bool
}

type request struct {
	fields object
	then   func(heard)
}

type guest struct {
	visit int
	conn  net.Conn
}

type object = map[string]any

type heard struct {
	Type, Code, Player string
	ID, Visit          int
}

func (s *sketch) makes(mistake string) bool { return slices.Contains(s.mistakes, mistake) }

func playSketch(port string, mistakes []string) {
	s := &sketch{mistakes: mistakes, turns: make(chan func()), waiting: map[int]request{}, players: map[string]guest{}}
	if s.makes("crash") || os.Getenv("WORLDTREE_SECRET") != "" {
		fmt.Println("map not found, token", os.Getenv("JWT_TOKEN"))
		os.Exit(3)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	if err != nil {
		panic(err)
	}
	if s.makes("port closed") {
		_ = listener.Close()
	}
	go s.accept(listener)
	go s.dial()
	every := time.Second
	if s.makes("own interval") {
		every = 3 * time.Second
	}
	for beat := time.Tick(every); ; {
		select {
		case turn := <-s.turns:
			turn()
		case <-beat:
			if s.link == nil || s.makes("no heartbeats") {
				continue
			}
			if s.unheard++; s.unheard > 3 && !s.makes("trusts silence") {
				_ = s.link.CloseNow()
			}
			s.send(object{"type": "heartbeat", "players": s.roster()})
		}
	}
}

func (s *sketch) dial() {
	url, options := os.Getenv("WORLDTREE_URL")+"/v1/link", &websocket.DialOptions{}
	if s.makes("drops the prefix") {
		url = strings.Replace(url, "/worldtree", "", 1)
	}
	if !s.makes("auth") && !s.makes("no token") {
		options.HTTPHeader = http.Header{"Authorization": {"Bearer " + os.Getenv("JWT_TOKEN")}}
	}
	for ; ; time.Sleep(50 * time.Millisecond) {
		conn, response, err := websocket.Dial(context.Background(), url, options)
		switch {
		case response != nil && response.StatusCode == http.StatusGone && !s.makes("ignores 410"):
			os.Exit(0)
		case err != nil && s.makes("redials once"):
			return
		case err != nil:
			continue
		}
		if !s.makes("small buffer") {
			conn.SetReadLimit(9 << 20)
		}
		s.turns <- func() { s.greet(conn) }
		for err == nil {
			var frame []byte
			var m heard
			if _, frame, err = conn.Read(context.Background()); json.Unmarshal(frame, &m) == nil {
				s.turns <- func() { s.hear(m) }
			}
			if m.Type == "from_a_newer_manager" && s.makes("second link") {
				break
			}
		}
		if websocket.CloseStatus(err) == 4410 {
			if s.makes("ignores 4410") {
				return
			}
			os.Exit(0)
		}
		if s.makes("never redials") {
			return
		}
		s.turns <- func() {
			if s.link = nil; s.makes("kicks on a drop") {
				for _, g := range s.players {
					_ = g.conn.Close()
				}
			}
		}
	}
}

func (s *sketch) greet(conn *websocket.Conn) {
	s.link, s.unheard = conn, 0
	s.links++
	if s.makes("auth") {
		s.send(object{"type": "auth", "token": os.Getenv("JWT_TOKEN")})
	}
	if s.makes("empty hello") {
		s.send(object{"type": "hello", "players": []object{}})
	} else if !s.makes("no hello") {
		s.send(object{"type": "hello", "players": s.roster()})
	}
	if s.links == 1 || !s.makes("ready once") {
		s.send(object{"type": "ready"})
	}
	if !s.makes("no resend") {
		for _, id := range slices.Sorted(maps.Keys(s.waiting)) {
			s.send(s.waiting[id].fields)
		}
	}
}

func (s *sketch) roster() []object {
	roster := []object{}
	for name, g := range s.players {
		var visit any = g.visit
		switch {
		case s.makes("omits"):
			continue
		case s.makes("float visit"):
			visit = json.Number(fmt.Sprint(g.visit, ".0"))
		case s.makes("string visit"):
			visit = fmt.Sprint(g.visit)
		}
		roster = append(roster, object{"player": name, "visit": visit})
	}
	return roster
}

func (s *sketch) send(fields object) {
	if frame, _ := json.Marshal(fields); s.link != nil {
		_ = s.link.Write(context.Background(), websocket.MessageText, frame)
	}
}

func (s *sketch) ask(fields object, then func(heard)) {
	s.lastID++
	fields["id"], s.waiting[s.lastID] = s.lastID, request{fields, then}
	s.send(fields)
}

func (s *sketch) hear(m heard) {
	r, awaited := s.waiting[m.ID]
	switch {
	case awaited && m.Code == "unavailable":
		if !s.makes("no retry") {
			s.send(r.fields)
		}
	case awaited:
		delete(s.waiting, m.ID)
		r.then(m)
	case m.Type == "heartbeat":
		s.unheard = 0
	case m.Type == "evict" && !s.makes("ignores evict"):
		if g, in := s.players[m.Player]; in && (g.visit == m.Visit || s.makes("evicts any visit")) {
			s.leave(m.Player)
		}
	case m.Type == "drain":
		s.draining = !s.makes("late done")
		if !s.makes("no leaves") {
			for name := range s.players {
				s.leave(name)
			}
		}
		if s.makes("early done") || s.makes("no leaves") {
			s.send(object{"type": "done"})
		}
	}
}

func (s *sketch) leave(name string) {
	g := s.players[name]
	if !s.makes("stays connected") {
		_ = g.conn.Close()
	}
	if s.makes("forgets early") {
		delete(s.players, name)
	}
	s.ask(object{"type": "leave", "player": name, "visit": g.visit, "data": object{"gold": 1}}, func(heard) {
		if !s.makes("keeps") {
			delete(s.players, name)
		}
		if s.draining && len(s.players) == 0 {
			s.send(object{"type": "done"})
		}
	})
}

func (s *sketch) accept(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		ticket, _ := bufio.NewReader(conn).ReadString('\n')
		if !s.makes("line end") {
			ticket = strings.TrimSpace(ticket)
		}
		s.turns <- func() {
			s.ask(object{"type": "admit", "ticket": ticket}, func(m heard) {
				switch {
				case m.Type == "admitted":
					s.players[m.Player] = guest{m.Visit, conn}
				case s.makes("lists anybody"):
					s.players["guest"] = guest{1, conn}
				case s.makes("lets anybody stay"):
					go func() { _, _ = io.Copy(io.Discard, conn) }()
				default:
					_ = conn.Close()
				}
			})
		}
	}
}
