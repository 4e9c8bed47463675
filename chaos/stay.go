//go:build unix

package main

import (
	"cmp"
	"encoding/json"
	"net"
	"sync/atomic"
	"time"

	"github.com/worldtree/worldtree/chaos/game"
	"github.com/worldtree/worldtree/chaos/record"
)

// askTimeout is how long a bot waits for a game that does not answer.
const askTimeout = 3 * time.Second

// stay is a bot's connection to a game.
type stay struct {
	proxy   string
	conn    net.Conn
	answers chan game.Answer
	ended   chan struct{}
	// leaving says that the bot wants it to end.
	leaving atomic.Bool
}

// enter presents a ticket or an instance's id, and returns nil unless it is let in.
func (b *bot) enter(proxy, address string, entry game.Ask, timeout time.Duration) *stay {
	began := time.Now()
	conn, err := (&net.Dialer{Timeout: askTimeout, LocalAddr: b.source}).Dial("tcp", address)
	if err != nil {
		return nil
	}
	s := &stay{proxy: proxy, conn: conn, answers: make(chan game.Answer, 1), ended: make(chan struct{})}
	go s.listen(b, began)
	entry.Do, entry.Player = game.Enter, b.name
	if welcome, _ := s.askWithin(entry, timeout); welcome.Visit == 0 {
		s.hangUp()
		return nil
	}
	return s
}

// listen records an end that the bot did not want, unless its gateway was killed.
func (s *stay) listen(b *bot, began time.Time) {
	defer close(s.ended)
	defer s.conn.Close()
	var welcome game.Answer
	for in := json.NewDecoder(s.conn); ; {
		var a game.Answer
		if in.Decode(&a) != nil || a.Bye != "" {
			if welcome.Visit > 0 && !s.leaving.Load() && !b.crowd.killedSince(s.conn.RemoteAddr(), began) {
				b.crowd.log.Note(record.Entry{
					Kind: record.Ousted, Proxy: s.proxy, Collection: welcome.Collection, Instance: welcome.Instance,
					Player: b.name, Visit: welcome.Visit, Detail: cmp.Or(a.Bye, "the game vanished"),
				})
			}
			return
		}
		if a.Visit > 0 {
			welcome = a
		}
		select {
		case s.answers <- a:
		default: // it came too late to be wanted
		}
	}
}

func (s *stay) ask(ask game.Ask) (game.Answer, bool) { return s.askWithin(ask, askTimeout) }

func (s *stay) askWithin(ask game.Ask, timeout time.Duration) (game.Answer, bool) {
	if ask.Do == game.Leave {
		s.leaving.Store(true)
	}
	_ = json.NewEncoder(s.conn).Encode(ask) // listen notices a broken connection
	select {
	case a := <-s.answers:
		return a, true
	case <-s.ended:
		return game.Answer{}, s.leaving.Load()
	case <-time.After(timeout):
		return game.Answer{}, false
	}
}

func (s *stay) over() bool {
	select {
	case <-s.ended:
		return true
	default:
		return s.leaving.Load()
	}
}

func (s *stay) hangUp() {
	s.leaving.Store(true)
	s.conn.Close()
}

// abandon leaves the window open for a while, so that the game goes on saving a player who has moved on.
func (s *stay) abandon() {
	if s != nil {
		time.AfterFunc(6*time.Second, s.hangUp)
	}
}
