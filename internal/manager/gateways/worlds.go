package gateways

import (
	"context"
	"encoding/json"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/gateway/protocol"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	worldsPerMessage = 500
	// rereadEvery makes up for hints that were lost with no sign of it.
	rereadEvery = 2 * time.Minute
	// coalesce is the least time between two readings.
	coalesce = 25 * time.Millisecond
)

// feed keeps one gateway's worlds in step with the database. It sends only what has changed.
type feed struct {
	*session
	seed   maphash.Seed
	sent   map[string]uint64
	builds map[revision]providers.Build

	hinted  sync.Mutex
	changed map[string]bool
}

type revision struct {
	build  string
	number int
}

// sendWorlds runs until the link ends.
func (s *session) sendWorlds(ctx context.Context) {
	f := &feed{
		session: s, seed: maphash.MakeSeed(), sent: map[string]uint64{},
		builds: map[revision]providers.Build{}, changed: map[string]bool{},
	}
	some, all := make(chan struct{}, 1), make(chan struct{}, 1)
	defer s.bus.Listen(bus.Proxy, bus.All, func(h bus.Hint) { f.note(h.Keys, some) })()
	defer s.bus.Wake(bus.Catalog, bus.All, all)()
	defer s.bus.Wake(bus.Missed, bus.All, all)()
	reread := time.NewTimer(0)
	for {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-some:
			err = f.sendChanged(ctx)
		case <-all:
			reread.Reset(0)
		case <-reread.C:
			reread.Reset(rereadEvery)
			err = f.sendAll(ctx)
		}
		if err != nil && ctx.Err() == nil {
			s.log.Report(err, "read a gateway's worlds", "gateway", s.name)
			reread.Reset(protocol.Period)
		}
		time.Sleep(coalesce)
	}
}

func (f *feed) note(ids []string, wake chan<- struct{}) {
	f.hinted.Lock()
	defer f.hinted.Unlock()
	for _, id := range ids {
		f.changed[id] = true
	}
	select {
	case wake <- struct{}{}:
	default:
	}
}

func (f *feed) sendChanged(ctx context.Context) error {
	f.hinted.Lock()
	ids := slices.Collect(maps.Keys(f.changed))
	f.changed = map[string]bool{}
	f.hinted.Unlock()
	return f.sendThese(ctx, ids)
}

func (f *feed) sendAll(ctx context.Context) error {
	all := slices.Collect(maps.Keys(f.sent))
	for after := uuid.Nil.String(); ; {
		ids, err := f.store.Reader.GatewayWorldIDs(ctx, after, 20*worldsPerMessage)
		if err != nil {
			return err
		} else if len(ids) == 0 {
			break
		}
		all, after = append(all, ids...), ids[len(ids)-1]
	}
	slices.Sort(all)
	clear(f.builds)
	if err := f.sendThese(ctx, slices.Compact(all)); err != nil {
		return err
	}
	f.conn.SendNow(socket.Encode(protocol.Down{Complete: true}))
	return nil
}

func (f *feed) sendThese(ctx context.Context, ids []string) error {
	for ids := range slices.Chunk(ids, worldsPerMessage) {
		worlds, err := f.readWorlds(ctx, ids)
		if err != nil {
			return err
		}
		var down protocol.Down
		for _, id := range ids {
			if w, exists := worlds[id]; !exists && f.sent[id] != 0 {
				down.Removed = append(down.Removed, id)
				delete(f.sent, id)
			} else if sum := maphash.Bytes(f.seed, socket.Encode(w)); exists && sum != f.sent[id] {
				down.Worlds, f.sent[id] = append(down.Worlds, w), sum
			}
		}
		if len(down.Worlds)+len(down.Removed) > 0 {
			f.conn.SendNow(socket.Encode(down))
		}
	}
	return nil
}

func (f *feed) readWorlds(ctx context.Context, ids []string) (map[string]protocol.World, error) {
	rows, err := f.store.Reader.GatewayWorlds(ctx, ids)
	if err != nil {
		return nil, err
	}
	worlds := make(map[string]protocol.World, len(rows))
	for _, row := range rows {
		r := revision{row.Build, row.Revision}
		if _, known := f.builds[r]; !known {
			stored, err := f.store.Reader.BuildGet(ctx, r.build, r.number)
			if err != nil {
				return nil, err
			}
			f.builds[r] = stored.Spec
		}
		if worlds[row.ID], err = describe(row, f.builds[r]); err != nil {
			return nil, err
		}
	}
	return worlds, nil
}

func describe(row db.GatewayWorldsRow, b providers.Build) (protocol.World, error) {
	w := protocol.World{
		ID: row.ID, Code: strings.ToLower(row.Code), Gateway: *b.Gateway,
		Restricted: restricted(row.Public, row.HasPassword, row.AllowList),
		Name:       row.Name, Map: row.Map, Build: b.Name, Version: b.Version,
		State: row.State, MaxPlayers: row.Capacity, Password: row.HasPassword,
	}
	if w.State != wire.Sleeping { // the count follows a moment later
		w.Players = row.Players
	}
	var numbers map[string]int
	err := json.Unmarshal(row.Ports, &numbers)
	for _, name := range slices.Sorted(maps.Keys(numbers)) {
		for _, network := range []string{"tcp", "udp"} {
			if strings.Contains(b.Ports[name].Protocol, network) {
				w.Ports = append(w.Ports, protocol.Port{Name: name, Network: network, Number: numbers[name]})
			}
		}
	}
	return w, err
}
