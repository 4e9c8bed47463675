package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"
)

// largeApply compares an apply of 100,000 proxies with one of 10,000: as it creates them, and as it changes them all.
func largeApply(ctx context.Context, r *rig) ([]result, error) {
	const many, few = 100_000, 10_000
	const profile = "\nprofiles: [{name: p, build: demo, zones: [{name: field, max_players: 9}]}]"
	const build = "builds: [{name: demo, command: [worldtree, demo], ports: {game: 7777/tcp}}]"
	m, err := r.serveNew(ctx, site{settings: settings, worlds: build + profile, throwaway: true})
	if err != nil {
		return nil, err
	}
	var rows []result
	for _, step := range []struct{ verb, name string }{{"creates", "A"}, {"renames", "B"}} {
		timed := func(prefix string, proxies int) probe {
			return func() (float64, error) {
				file := []byte("proxies:\n")
				for n := range proxies {
					file = fmt.Appendf(file, "- {code: %s%d,name: %s%.3s,profile: p}\n",
						prefix, n, step.name, rand.Text())
				}
				began := time.Now()
				_, err := m.admin.Apply(ctx, "bench", file, false)
				return time.Since(began).Seconds(), err
			}
		}
		measured, baseline, err := alternate(1, timed("m", many), timed("f", few))
		if err != nil {
			return nil, m.Explain(err)
		}
		rows = append(rows, result{
			name: "an apply that " + step.verb + " 100,000 proxies", format: "%.1f s",
			measured: measured, baseline: baseline, against: "10,000",
			target: "ratio <= 15", met: measured.p50() <= 15*baseline.p50(),
		})
	}
	return rows, nil
}
