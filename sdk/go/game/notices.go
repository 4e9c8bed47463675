package game

import (
	"reflect"
	"slices"
	"sync"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

func (s *Server) evicted(evict wire.Evict) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := s.visits[wire.Presence{Player: evict.Player, Visit: evict.Visit}]
	if v == nil {
		// The game never saw this admission, or the visit has ended. Another admission may be waiting.
		go func() {
			leave := &wire.Leave{Header: s.header("leave"), Player: evict.Player, Visit: evict.Visit}
			_ = s.call(s.life, &request{header: leave.Header, message: leave, reply: "left"}, nil)
		}()
		return
	}
	v.evictOnce.Do(func() {
		v.reason = evict.Reason
		close(v.evicted)
		if s.options.OnEvict != nil {
			go s.options.OnEvict(s, v, evict.Reason)
		}
	})
}

func (s *Server) draining(drain wire.Drain) {
	if s.options.OnDrain != nil {
		s.drained.Do(func() { go s.options.OnDrain(s, drain) })
	}
}

func (s *Server) announced(announce wire.Announce) {
	if s.options.OnAnnounce != nil {
		go s.options.OnAnnounce(announce)
	}
}

func (s *Server) kicked(kick wire.Kick) {
	if s.options.OnKick != nil {
		go s.options.OnKick(kick)
	}
}

func (s *Server) settingsChanged(changed wire.SettingsChanged) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setSettings(changed.Settings)
}

// setSettings needs s.mu.
func (s *Server) setSettings(settings wire.Settings) {
	if !reflect.DeepEqual(s.start.Proxy.Settings, settings) && s.options.OnSettings != nil {
		s.inOrder(func() { s.options.OnSettings(settings) })
	}
	s.start.Proxy.Settings = settings
}

func (s *Server) commanded(command wire.Command) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.options.OnCommand != nil {
		s.inOrder(func() { s.options.OnCommand(command) })
	}
}

// inOrder runs a callback once those before it have returned. It needs s.mu.
func (s *Server) inOrder(call func()) {
	before, done := s.noticed, make(chan struct{})
	s.noticed = done
	go func() {
		defer close(done)
		if before != nil {
			<-before
		}
		call()
	}()
}

func (s *Server) answer(l *link, q wire.Question) {
	if s.options.OnQuestion != nil {
		answer := s.options.OnQuestion(q)
		answer.Header = wire.Header{Type: "answer", ID: q.ID}
		_ = l.write(l.ctx, answer) // the manager stops waiting by itself
	}
}

// changes holds the notices that OnChanged has yet to see: at most one for each save.
type changes struct {
	mu      sync.Mutex
	queue   []wire.Changed
	running bool
}

func (s *Server) changed(changed wire.Changed) {
	if s.options.OnChanged == nil {
		return
	}
	c := &s.changes
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.queue, func(q wire.Changed) bool {
		return q.Scope == changed.Scope && q.Key == changed.Key
	})
	if i >= 0 {
		c.queue[i].Revision = max(c.queue[i].Revision, changed.Revision)
		return
	}
	c.queue = append(c.queue, changed)
	if !c.running {
		c.running = true
		go func() {
			for next, ok := c.next(); ok; next, ok = c.next() {
				s.options.OnChanged(s, next)
			}
		}()
	}
}

func (c *changes) next() (next wire.Changed, ok bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = len(c.queue) > 0
	if c.running {
		next, c.queue = c.queue[0], c.queue[1:]
	}
	return next, c.running
}
