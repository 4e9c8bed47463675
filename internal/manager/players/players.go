// Package players keeps players' names, finds them, and erases what is stored of them.
package players

import (
	"cmp"
	"context"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/batch"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/manager/join"
	"github.com/worldtree/worldtree/internal/manager/party"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	maxKnown = 20_000
	// knownFor is how soon a token's name is written again, in case it has been replaced or erased meanwhile.
	knownFor = 10 * time.Minute
)

// Players serves what is known of players apart from any world.
type Players struct {
	store   *postgres.Store
	bus     *bus.Bus
	clock   *clock.Clock
	log     backend.Log
	audit   backend.Audit
	parties *party.Parties

	known     *lru.Cache[string, knownName]
	unwritten batch.Set
	// erasing lets one erasure run at a time, since each has a connection of its own.
	erasing chan struct{}
}

type knownName struct {
	name string
	at   time.Time
}

// New returns one replica's Players.
func New(b *backend.Backend, parties *party.Parties) *Players {
	p := &Players{
		store: b.Store, bus: b.Bus, clock: b.Clock, log: b.Log, audit: b.Audit, parties: parties,
		erasing: make(chan struct{}, 1),
	}
	p.known, _ = lru.New[string, knownName](maxKnown) // only a size below 1 fails
	p.unwritten = batch.Set{Flush: p.writeNames, Pause: 100 * time.Millisecond}
	return p
}

// Note records the name in a caller's token, in the background, so that a join waits for no database.
func (p *Players) Note(by auth.Caller) {
	if by.Name == "" {
		return
	}
	now := p.clock.Now()
	if known, _ := p.known.Get(by.ID); known.name != by.Name || now.Sub(known.at) > knownFor {
		p.known.Add(by.ID, knownName{by.Name, now})
		p.unwritten.Add(by.ID)
	}
}

func (p *Players) writeNames(ids []string) {
	var players, names []string
	for _, id := range ids {
		if known, ok := p.known.Peek(id); ok {
			players, names = append(players, id), append(names, known.name)
		}
	}
	if err := p.store.NamesPut(context.Background(), players, names); err != nil {
		p.log.Report(err, "record players' names")
		for _, id := range players { // their next calls try again
			p.known.Remove(id)
		}
	}
}

// Rename keeps the name that a player has chosen.
func (p *Players) Rename(ctx context.Context, by auth.Caller, name string) error {
	if by.Name != "" {
		return world.Refuse(wire.Forbidden, "your name comes with your sign-in; change it there")
	}
	clean, err := world.CheckName(name)
	if err == nil {
		err = p.store.NamesPut(ctx, []string{by.ID}, []string{clean})
	}
	if err != nil {
		return err
	}
	in, err := p.parties.Of(ctx, by.ID)
	if in != nil {
		p.bus.Notify(bus.Party, in.Members...)
	}
	return err
}

// Names returns those of the players who have one, by id.
func (p *Players) Names(ctx context.Context, players ...string) (map[string]string, error) {
	rows, err := p.store.Reader.NamesOf(ctx, players)
	names := make(map[string]string, len(rows))
	for _, row := range rows {
		names[row.Player] = row.Name
	}
	return names, err
}

// Name is empty for a player who has none.
func (p *Players) Name(ctx context.Context, player string) (string, error) {
	names, err := p.Names(ctx, player)
	return names[player], err
}

// Locate says where each of some players is playing.
func (p *Players) Locate(ctx context.Context, players []string) ([]wire.Located, error) {
	if err := join.CheckGroup(players); err != nil {
		return nil, err
	}
	names, namesErr := p.Names(ctx, players...)
	rows, err := p.store.Reader.PlayersWhere(ctx, players)
	located := make([]wire.Located, len(players))
	for n, player := range players {
		located[n] = wire.Located{Person: wire.Person{Player: player, Name: names[player]}, Playing: []wire.Stay{}}
	}
	for _, row := range rows {
		l := &located[slices.Index(players, row.Player)]
		l.Playing = append(l.Playing, wire.Stay{
			ProxyID: row.ProxyID, ProxyName: row.Name, CollectionID: row.CollectionID, InstanceID: row.InstanceID,
			Channel: world.Channel(row.Zone, row.Shard), Character: row.Persona,
			Visit: row.Number, Since: row.OpenedAt.UTC(),
		})
	}
	return located, cmp.Or(err, namesErr)
}
