package bots

import (
	"context"

	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// The round trips that a bot claims, in milliseconds.
const (
	homePing = 20
	awayPing = 120
)

// Landings is where quick play has put the bots.
type Landings struct {
	// Seated counts the bots that got a seat, and Nearest those whose first was in their home region.
	Seated  int `json:"seated"`
	Nearest int `json:"nearest"`
	// Regions counts the first seats by region.
	Regions map[string]int `json:"regions"`
	// Lost counts the times that a bot lost its game, and Reseated those after which it got into one again.
	Lost     int `json:"lost"`
	Reseated int `json:"reseated"`
	// Unsaved counts the counters that went back because their game ended before it had saved them.
	Unsaved int `json:"unsaved"`
}

// home gives the bots a region each, in turn.
func (o *Options) home(bot int) string {
	if len(o.regions) == 0 {
		return ""
	}
	return o.regions[bot%len(o.regions)].Name
}

// ask gets a bot a seat, by quick play or in the one world.
func (o *Options) ask(
	ctx context.Context, c *client.Client, bot int, progress func(wire.Joined),
) (wire.QuickPlayed, error) {
	if o.QuickPlay == "" {
		joined, err := c.Seat(ctx, o.Proxy, wire.Join{Password: o.Password}, progress)
		return wire.QuickPlayed{Joined: joined, ProxyID: o.Proxy}, err
	}
	pings := map[string]float64{}
	for _, region := range o.regions {
		pings[region.Name] = awayPing
		if region.Name == o.home(bot) {
			pings[region.Name] = homePing
		}
	}
	return c.QuickSeat(ctx, wire.QuickPlay{Profile: o.QuickPlay, Pings: pings}, progress)
}

// land notes a seat. Each world has a counter of its own.
func (b *bot) land(seat wire.QuickPlayed) {
	if b.proxy == "" {
		b.tally.landing(func(l *Landings) {
			l.Seated++
			l.Regions[seat.Region]++
			if home := b.home(b.number); home == "" || home == seat.Region {
				l.Nearest++
			}
		})
	}
	if b.counters[seat.ProxyID] == nil {
		b.counters[seat.ProxyID] = &counter{}
	}
	b.proxy, b.counter = seat.ProxyID, b.counters[seat.ProxyID]
}

// lose drops a connection that has ended or fallen silent.
func (b *bot) lose() {
	b.disconnect()
	b.lost = true
	b.tally.landing(func(l *Landings) { l.Lost++ })
}

// landing changes nothing unless the run is one of quick play.
func (t *tally) landing(change func(*Landings)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sum.QuickPlay != nil {
		change(t.sum.QuickPlay)
	}
}
