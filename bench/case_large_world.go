package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/disk"
	"github.com/worldtree/worldtree/internal/testkit/s3server"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	tickCommand = "tick"
	largeWorlds = `
builds: [{name: stock, command: [%q, tick], env: {PAUSES: %q}, ports: {game: 7777},
   wrap: {ready: {log: ^up}, folder: {snapshot_every: 0s}}}]
profiles: [{name: demo, build: stock, zones: [{name: main, max_players: 100}]}]`
)

// tick is a game that is ready at once, and notes in milliseconds each time that it was held up.
func tick() error {
	pauses, err := os.OpenFile(os.Getenv("PAUSES"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	fmt.Println("up")
	for err == nil {
		began := time.Now()
		if time.Sleep(5 * time.Millisecond); time.Since(began) > 10*time.Millisecond {
			_, err = fmt.Fprintln(pauses, time.Since(began).Milliseconds())
		}
	}
	return err
}

// largeBench is one world and one restic repository, in the same kind of store.
type largeBench struct {
	*manager
	dir, proxy, repository string
	times                  map[string]float64
}

// largeWorld compares a 2 GiB world's snapshots and wakes with restic's backups and restores of the same folder, in
// a folder or in an S3 server on this machine. bench/large_world.go has the world and its change.
//
// A snapshot is timed as an archive, from the call until the run is saved, and a wake as a join. Each includes all that
// the manager and the wrapper do, and a wake waits for the disk, which restic's restore does not. The disk is synced
// before each. restic has its own cache, and its default compression, which is stronger than ours. It also encrypts,
// and spends some 0.5 s on its key in each run. The pause is the longest gap that the game sees, five times each.
//
// Where a first snapshot's time goes: compressing 29 %, finding the cuts 15 %, SHA-256 11 %, the kernel's new pages
// 11 %, and the manager's decompressing each chunk to check it 7 %. An eighth of both cores is idle, while calls wait
// for the disk. To try: a gear hash for the cuts, which would store each changed file once more, and fewer commits for
// each batch. In a wake with nothing cached, a third of the time is the kernel's new pages, and a seventh the manager's
// passing the chunks on. To try: packs that bypass the page cache. A later snapshot hashes all of each changed file,
// and then has the manager refer to all 25,000 chunks anew, which is a fifth of its time. To try: a snapshot that names
// only what differs from the last. The pause is mostly one lstat for each file.
func largeWorld(kind string) func(context.Context, *rig) ([]result, error) {
	return func(ctx context.Context, r *rig) ([]result, error) {
		b, err := r.newLargeBench(ctx, kind)
		if err != nil {
			return nil, err
		}
		small, large, err := b.run(ctx, r.rounds(5, 2))
		if err = errors.Join(err, os.RemoveAll(b.dir), os.RemoveAll(filepath.Join(r.dir, "run", "folders"))); err != nil {
			return nil, b.Explain(err)
		}
		return append(b.rows(kind), result{
			name: "pause for small files, in " + kind, format: "%.0f ms", measured: small, baseline: large,
			against: "with large ones changed", target: "p50 < 100 ms", met: small.p50() < 100,
		}), nil
	}
}

func (b largeBench) rows(kind string) (rows []result) {
	for _, c := range []struct {
		name, ours, theirs, format string
		most                       float64
	}{
		{"first snapshot", "first", "restic backup", "%.2f s", 1},
		{"snapshot after 1 % changed", "second", "restic's second backup", "%.2f s", 0.5},
		{"stored by that", "added", "added by restic", "%.1f MiB", 1},
		{"wake with nothing cached", "cold", "restic restore", "%.2f s", 1},
		{"wake one snapshot behind", "behind", "restic restore", "%.2f s", 0.15},
		{"the manager's processor time for the first", "first in the manager", "cold in the manager", "%.2f s", 0},
	} {
		ours, theirs := b.times[c.ours], b.times[c.theirs]
		row := result{
			name: c.name + ", in " + kind, format: c.format, measured: samples{ours}, baseline: samples{theirs}, against: c.theirs,
		}
		if c.most > 0 {
			row.target, row.met = fmt.Sprint("<= ", c.most, " x baseline"), ours <= c.most*theirs
		}
		rows = append(rows, row)
	}
	return rows
}

func (r *rig) newLargeBench(ctx context.Context, kind string) (b largeBench, err error) {
	b = largeBench{dir: filepath.Join(r.dir, "large"), times: map[string]float64{}}
	self, err := os.Executable()
	if err = errors.Join(err, os.MkdirAll(b.dir+"/store", 0o700)); err != nil {
		return b, err
	}
	store := "file://" + b.dir + "/store"
	b.repository = b.dir + "/restic"
	if kind == "S3" {
		server, err := s3server.Start(ctx, b.dir+"/s3")
		if err != nil {
			return b, err
		}
		r.Later(func() error { server.Kill(); return nil })
		store, b.repository = s3server.URL(server.Address, "ours"), "s3:http://"+server.Address+"/"+s3server.Bucket+"/restic"
	}
	b.manager, err = r.serveNew(ctx, site{
		settings: settings + fmt.Sprintf("\nsaves: {store: %q}", store), worlds: fmt.Sprintf(largeWorlds, self, b.dir+"/pauses"),
		env: s3server.Env,
	})
	if err == nil {
		b.proxy, err = b.newWorld(ctx, "")
	}
	return b, err
}

func (b largeBench) restic(ctx context.Context, args ...string) (string, error) {
	restic := exec.CommandContext(ctx, "restic", append([]string{"--repo", b.repository, "--cache-dir", b.dir + "/cache"}, args...)...)
	restic.Env = slices.Concat(os.Environ(), s3server.Env, []string{"RESTIC_PASSWORD=bench", "AWS_DEFAULT_REGION=us-east-1"})
	output, err := restic.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("restic %s: %w: %s", args[0], err, output)
	}
	return string(output), err
}

func (b largeBench) run(ctx context.Context, pauses int) (small, large samples, err error) {
	cache, old := filepath.Join(b.dir, "..", "run", "folders"), b.dir+"/old"
	data := func() string { found, _ := filepath.Glob(cache + "/world-*/data"); return strings.Join(found, "") }
	do := func(step func() error) {
		if err == nil {
			err = step()
		}
	}
	timed := func(name string, step func() error) {
		do(func() error { return disk.SyncTree(b.dir) })
		before, _ := b.CPU() // which is 0 without Linux
		began := time.Now()
		do(step)
		after, _ := b.CPU()
		b.times[name], b.times[name+" in the manager"] = time.Since(began).Seconds(), (after - before).Seconds()
	}
	restic := func(args ...string) func() error {
		return func() error { _, err := b.restic(ctx, args...); return err }
	}
	growth := func(name string, size func(context.Context) (float64, error), steps func()) {
		var before, after float64
		do(func() (err error) { before, err = size(ctx); return err })
		steps()
		do(func() (err error) { after, err = size(ctx); return err })
		b.times[name] = (after - before) / (1 << 20)
	}
	wake := func() error { return b.wake(ctx) }
	sleep := func() error { return b.sleep(ctx, b.proxy) }

	do(restic("init"))
	do(wake)
	do(func() error { return makeLargeWorld(ctx, data()) })
	timed("restic backup", restic("backup", data()))
	timed("first", sleep)
	do(func() error { return os.Rename(cache, old) }) // which leaves each file as it was
	timed("cold", wake)
	timed("restic restore", restic("restore", "latest", "--target", b.dir+"/restored"))
	do(func() error { return os.RemoveAll(b.dir + "/restored") })
	do(restic("backup", data())) // so that it too knows the files as they are now

	do(func() error { return changeLargeWorld(ctx, data(), 0, true) })
	growth("added by restic", b.resticBytes, func() { timed("restic's second backup", restic("backup", data())) })
	growth("added", b.packBytes, func() { timed("second", sleep) })
	do(func() error { return errors.Join(os.RemoveAll(cache), os.Rename(old, cache)) })
	timed("behind", wake)

	for round := range 2 * pauses {
		do(func() error { return changeLargeWorld(ctx, data(), round+1, round >= pauses) })
		do(func() error {
			pause, err := b.pause(ctx, round)
			large = append(large, pause)
			return err
		})
	}
	do(sleep)
	if err != nil {
		return nil, nil, err
	}
	return large[:pauses], large[pauses:], nil
}

func (b largeBench) wake(ctx context.Context) error {
	player, err := b.newPlayer()
	if err == nil {
		_, err = player.Seat(ctx, b.proxy, wire.Join{}, nil)
	}
	return err
}

func (b largeBench) pause(ctx context.Context, round int) (longest float64, _ error) {
	if err := errors.Join(disk.SyncTree(b.dir), clock.Sleep(ctx, 100*time.Millisecond), os.Truncate(b.dir+"/pauses", 0)); err != nil {
		return 0, err
	}
	kept, err := b.admin.KeepSnapshot(ctx, b.proxy, wire.NewSnapshot{Name: fmt.Sprint(round)})
	if err != nil {
		return 0, err
	}
	text, err := os.ReadFile(b.dir + "/pauses")
	for line := range strings.FieldsSeq(string(text)) {
		pause, _ := strconv.ParseFloat(line, 64)
		longest = max(longest, pause)
	}
	return longest, errors.Join(err, b.admin.DeleteSnapshot(ctx, b.proxy, kept.ID))
}

func (b largeBench) packBytes(ctx context.Context) (size float64, err error) {
	err = b.queryRow(ctx, `SELECT sum(size)::float8 FROM packs`, &size)
	return size, err
}

func (b largeBench) resticBytes(ctx context.Context) (size float64, _ error) {
	stats, err := b.restic(ctx, "stats", "--json", "--quiet", "--mode", "raw-data")
	if err == nil {
		_, err = fmt.Sscanf(stats, `{"total_size":%f`, &size)
	}
	return size, err
}
