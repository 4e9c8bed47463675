package player

import (
	"context"

	"github.com/worldtree/worldtree/internal/demo/protocol"
)

// Travel goes to a zone that a gate leads to, and returns the player there.
// If that fails, they are still here unless Gone is closed.
func (p *Player) Travel(ctx context.Context, zone string) (*Player, error) {
	return p.travel(ctx, protocol.Request{Type: protocol.Travel, Zone: zone})
}

// Visit is Travel to another world of the realm.
func (p *Player) Visit(ctx context.Context, proxy string) (*Player, error) {
	return p.travel(ctx, protocol.Request{Type: protocol.Travel, Proxy: proxy})
}

func (p *Player) travel(ctx context.Context, request protocol.Request) (*Player, error) {
	departure, err := p.Ask(ctx, request)
	if err != nil {
		return nil, err
	}
	return p.follow(ctx, departure)
}

// Pass is Travel for a player who has just stepped on a gate. It reads Events, and gives those
// that come meanwhile to hear, which may be nil.
func (p *Player) Pass(ctx context.Context, hear func(protocol.Event)) (*Player, error) {
	for {
		select {
		case event, open := <-p.events:
			switch {
			case !open:
				return nil, ErrGone
			case event.Type == protocol.Travel:
				return p.follow(ctx, event)
			case event.Type == protocol.Error && event.Zone != "":
				return nil, refused(event)
			case hear != nil:
				hear(event)
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (p *Player) follow(ctx context.Context, departure protocol.Event) (*Player, error) {
	p.Close()
	<-p.gone
	return Dial(ctx, departure.URL, departure.Ticket)
}

// Route returns the tiles of a shortest walk that crosses no gate, or false if there is none.
func Route(terrain protocol.Map, gates protocol.Gates, from, goal protocol.Tile) (steps []protocol.Tile, ok bool) {
	if !terrain.Open(goal) {
		return nil, false
	}
	// The search spreads from the goal, so each tile learns its next step.
	next := map[protocol.Tile]protocol.Tile{goal: goal}
	for queue := []protocol.Tile{goal}; len(queue) > 0; queue = queue[1:] {
		if _, found := next[from]; found {
			break
		}
		for i := range 9 {
			near := protocol.Tile{X: queue[0].X + i%3 - 1, Y: queue[0].Y + i/3 - 1}
			if _, seen := next[near]; seen || !terrain.Open(near) {
				continue
			}
			next[near] = queue[0]
			if _, gate := gates.At(near); !gate {
				queue = append(queue, near)
			}
		}
	}
	if _, ok := next[from]; !ok {
		return nil, false
	}
	for at := from; at != goal; at = next[at] {
		steps = append(steps, next[at])
	}
	return steps, true
}
