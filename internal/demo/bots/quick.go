package bots

import (
	"cmp"
	"context"
	"slices"

	"github.com/worldtree/worldtree/internal/demo/player"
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
		joined, err := player.Seat(ctx, c, o.Proxy, wire.Join{Password: o.Password}, progress)
		return wire.QuickPlayed{Joined: joined, ProxyID: o.Proxy}, err
	}
	pings := map[string]float64{}
	for _, region := range o.regions {
		pings[region.Name] = awayPing
		if region.Name == o.home(bot) {
			pings[region.Name] = homePing
		}
	}
	play := wire.QuickPlay{Profile: o.QuickPlay, Pings: pings}
	played, err := c.QuickSeat(ctx, play, progress)
	if client.CodeOf(err) == wire.NoCharacter && player.CreateCharacter(ctx, c, o.realm, "") == nil {
		return c.QuickSeat(ctx, play, progress)
	}
	return played, err
}

// learnQuickPlay reads the regions, and the realm of the profile if one of its worlds or the list of profiles tells.
func (o *Options) learnQuickPlay(ctx context.Context) error {
	c := o.Client.As("")
	worlds, worldsErr := c.ProxyPage(ctx, client.ProxyFilter{Profile: o.QuickPlay}, 1, "")
	profiles, profilesErr := c.Profiles(ctx)
	for _, w := range worlds.Items {
		o.realm = w.Realm
	}
	if at := slices.IndexFunc(profiles, func(p wire.Profile) bool { return p.Name == o.QuickPlay }); at >= 0 {
		o.realm = profiles[at].Realm
	}
	var err error
	o.regions, err = c.Regions(ctx)
	return cmp.Or(err, worldsErr, profilesErr)
}

// land notes a seat. Each world has a counter of its own, unless it is in a realm.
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
	where := cmp.Or(b.realm, seat.ProxyID)
	if b.counters[where] == nil {
		b.counters[where] = &counter{}
	}
	b.proxy, b.counter = seat.ProxyID, b.counters[where]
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
