package link

import (
	"context"
	"maps"

	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func (s *session) onAsk(h bus.Hint) {
	s.asked.Add(1)
	s.conn.Send(h.Message)
}

// passAnswer passes on no more answers than were asked for, so that a game cannot flood the bus.
func (s *session) passAnswer(m wire.Answer) error {
	if s.asked.Load() == 0 {
		return world.Refuse(wire.Invalid, "nothing was asked on this link")
	}
	s.asked.Add(-1)
	m.Text, m.Failure = m.Text[:min(len(m.Text), 3*wire.MaxOutput)], world.Sanitize(m.Failure)
	key := backend.AnswerKey(s.fence.InstanceID, m.ID)
	s.bus.Publish(bus.Hint{Kind: bus.Answer, Keys: []string{key}, Message: socket.Encode(m)})
	return nil
}

// sendSettings tells the game of its proxy's settings, if they are not what it was last told.
func (s *session) sendSettings(bus.Hint) {
	s.then(func() {
		row, err := s.store.ProxyWithProfile(context.Background(), s.fence.ProxyID)
		s.report(err, "read a proxy's settings")
		if settings := row.Profile.Settings.Values(row.Proxy.Settings); err == nil {
			if told := s.settings.Swap(&settings); !maps.Equal(*told, settings) {
				s.reply(wire.SettingsChanged{Header: wire.Header{Type: "settings"}, Settings: settings})
			}
		}
	})
}
