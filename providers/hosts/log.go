package hosts

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io/fs"
	"time"

	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers/hosts/protocol"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	maxLog  = 256 << 10
	logWait = 10 * time.Second
)

// Requests and answers have keys of their own, so that no host can ask or answer for another.
func askKey(host string) string        { return "ask\n" + host }
func answerKey(host, id string) string { return "answer\n" + host + "\n" + id }

// Log implements providers.LogReader.
func (p *Provider) Log(ctx context.Context, providerID string, limit int) ([]byte, error) {
	host, id, ok := locate(providerID)
	if !ok {
		return nil, fs.ErrNotExist
	}
	return readLog(ctx, p.b, host, id, limit)
}

// LogAfter implements providers.LogFollower.
func (p *Provider) LogAfter(ctx context.Context, providerID string, after int64) (wire.Output, error) {
	host, id, ok := locate(providerID)
	if !ok {
		return wire.Output{}, fs.ErrNotExist
	}
	answer, err := askHost(ctx, p.b, host, protocol.LogRequest{Container: id, After: &after})
	if err != nil {
		return wire.Output{}, err
	} else if answer.Next == nil {
		return wire.Output{}, world.Refuse(wire.NotFound,
			"this game's host cannot follow its output; upgrade its agent")
	}
	return wire.Output{Text: answer.Text, Next: *answer.Next, Skipped: answer.Skipped}, nil
}

func readLog(ctx context.Context, b *backend.Backend, host, containerID string, limit int) ([]byte, error) {
	limit = min(max(limit, 0), maxLog)
	answer, err := askHost(ctx, b, host, protocol.LogRequest{Container: containerID, Limit: limit})
	return []byte(tail(answer.Text, limit)), err
}

// askHost asks through whichever replica holds the host's socket.
func askHost(
	ctx context.Context, b *backend.Backend, host string, request protocol.LogRequest,
) (answer protocol.LogAnswer, _ error) {
	h, err := b.Store.HostGet(ctx, host)
	switch {
	case postgres.Missing(err):
		return answer, fs.ErrNotExist
	case err != nil:
		return answer, err
	case !heard(h, b.Clock.Now()):
		return answer, world.Refuse(wire.NotFound,
			"the log is on host %s, which is not connected; read it there, or when the host is back", host)
	}
	request.ID = rand.Text()
	answers := make(chan json.RawMessage, 1)
	defer b.Bus.Listen(bus.HostLog, answerKey(host, request.ID), func(h bus.Hint) {
		select {
		case answers <- h.Message:
		default:
		}
	})()
	b.Bus.Publish(bus.Hint{Kind: bus.HostLog, Keys: []string{askKey(host)}, Message: socket.Encode(request)})

	select {
	case <-ctx.Done():
		return answer, ctx.Err()
	case <-time.After(logWait):
		return answer, world.Refuse(wire.Unavailable, "host %s did not send the log; try again shortly", host)
	case message := <-answers:
		if err := json.Unmarshal(message, &answer); err != nil {
			return answer, err
		} else if answer.Missing {
			return answer, fs.ErrNotExist
		}
		return answer, nil
	}
}

func tail(text string, limit int) string { return text[max(len(text)-limit, 0):] }

func (s *session) askLog(h bus.Hint) {
	var request protocol.LogRequest
	if json.Unmarshal(h.Message, &request) == nil {
		s.asked.Add(1)
		s.socket.Send(socket.Encode(protocol.Down{Log: &request}))
	}
}

// answerLog passes on no more answers than were asked for, so that a host cannot flood the bus.
func (s *session) answerLog(answer protocol.LogAnswer) {
	if s.asked.Load() == 0 {
		return
	}
	s.asked.Add(-1)
	answer.ID, answer.Text = world.Sanitize(answer.ID), tail(answer.Text, maxLog)
	s.b.Bus.Publish(bus.Hint{
		Kind: bus.HostLog, Keys: []string{answerKey(s.name, answer.ID)}, Message: socket.Encode(answer),
	})
}
