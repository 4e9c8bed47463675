package backend

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"time"

	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// AnswerKey names the answer to one question. It has the instance in it, so that no game can answer for another.
func AnswerKey(instanceID string, id json.RawMessage) string { return instanceID + " " + string(id) }

// Ask puts a question to an instance's wrapper, through whichever replica holds its link.
func Ask(
	ctx context.Context, hints *bus.Bus, instanceID string, q wire.Question, timeout time.Duration,
) (answer wire.Answer, _ error) {
	q.ID = socket.Encode(rand.Text())
	answers := make(chan json.RawMessage, 1)
	defer hints.Listen(bus.Answer, AnswerKey(instanceID, q.ID), func(h bus.Hint) {
		select {
		case answers <- h.Message:
		default:
		}
	})()
	hints.Publish(bus.Hint{Kind: bus.Ask, Keys: []string{instanceID}, Message: socket.Encode(q)})
	select {
	case <-ctx.Done():
		return answer, ctx.Err()
	case <-time.After(timeout):
		return answer, world.Refuse(wire.Unavailable, "the game did not answer within %s; try again shortly", timeout)
	case message := <-answers:
		err := json.Unmarshal(message, &answer)
		return answer, err
	}
}
