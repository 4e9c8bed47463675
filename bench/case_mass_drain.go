package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// The drain is far shorter than all the uploads take together.
const massDrainWorlds = `
builds:
  - {name: stock, command: [sh, -c, 'head -c 52428800 /dev/urandom >map; echo up; exec sleep 3600'], dir: "{folder}",
     ports: {game: 7777}, wrap: {ready: {log: ^up}, folder: {}}}
profiles: [{name: demo, build: stock, idle: 1h, seat_hold: 10m, drain: 10s, zones: [{name: main, max_players: 100}]}]`

// massDrain puts many wrapped worlds to sleep at once, each with 50 MiB that does not compress.
func massDrain(ctx context.Context, r *rig) ([]result, error) {
	m, err := r.serveNew(ctx, site{settings: settings, worlds: massDrainWorlds})
	if err != nil {
		return nil, err
	}
	alone, err := m.wakeAndDrain(ctx, 1)
	if err != nil {
		return nil, err
	}
	worlds := r.rounds(60, 30)
	stopWatching := watchMemory(m.Child)
	together, err := m.wakeAndDrain(ctx, worlds)
	memory := stopWatching()
	if err != nil {
		return nil, err
	}
	oneByOne := alone[0] * float64(worlds)
	return []result{{
		name: fmt.Sprintf("drain of %d worlds of 50 MiB at once", worlds), format: "%.1f s", measured: together,
		baseline: samples{oneByOne}, against: "one after another", tail: true,
		target: "all saved, by 2 x baseline", met: slices.Max(together) <= 2*oneByOne,
	}, {
		name: "manager's memory over that", format: "%.0f MB",
		measured: memory, baseline: memory[:1], against: "the manager before",
		target: "peak < 400 MB", met: slices.Max(memory) < 400,
	}}, nil
}

// wakeAndDrain returns how long each of some new worlds took to be saved, and fails if one was not.
func (m *manager) wakeAndDrain(ctx context.Context, worlds int) (samples, error) {
	var collections []string
	for range worlds {
		proxy, err := m.newWorld(ctx, "")
		if err == nil {
			_, err = m.join(ctx, proxy, "")
		}
		if err != nil {
			return nil, err
		}
		p, err := m.admin.Proxy(ctx, proxy)
		if err != nil {
			return nil, err
		}
		collections = append(collections, *p.CollectionID)
	}
	began, took := time.Now(), make(samples, worlds)
	var drains errgroup.Group
	for i, id := range collections {
		drains.Go(func() error {
			err := m.archive(ctx, id)
			took[i] = time.Since(began).Seconds()
			return err
		})
	}
	return took, drains.Wait()
}
