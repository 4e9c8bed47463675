package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/testkit/child"
)

const (
	// The game starts in a moment, so that what the wrapper adds is not lost in its noise.
	folderGame   = `echo $PPID >wrapper.pid; echo up; exec sleep 3600`
	folderWorlds = `
builds:
  - {name: stock, command: [sh, -c, '` + folderGame + `'], dir: "{folder}", ports: {game: 7777},
     wrap: {ready: {log: ^up}, folder: {exclude: [wrapper.pid]}}}
profiles: [{name: demo, build: stock, zones: [{name: main, max_players: 100}]}]`
	// With every run kept, nothing is deleted, so the tables' growth is all that was stored.
	folderSettings = settings + "\nsaves: {keep_collections: 1000}"
)

// folderBench is one wrapped world, whose folder is 1 GiB that does not compress.
type folderBench struct {
	*manager
	proxy, cache string
}

// folder measures a wrapped world's wakes and sleeps.
//
// It wraps a shell that is ready at once, fills its folder with random bytes and archives it. It deletes the cache
// and wakes the world once, then wakes it 21 times, alternating with the same shell alone, and 5 times overwrites 10
// MiB of one large file. What is stored is the growth of the database's tables, with every run kept. Memory is the
// resident size, sampled every 20 ms.
//
// The cached wake and the idle wrapper can miss their targets for the reasons that firstJoin and idleHost give.
func folder(ctx context.Context, r *rig) ([]result, error) {
	m, err := r.serveNew(ctx, site{settings: folderSettings, worlds: folderWorlds})
	if err != nil {
		return nil, err
	}
	b := folderBench{manager: m, cache: filepath.Join(r.dir, "run", "folders")}
	if b.proxy, err = b.newWorld(ctx, ""); err != nil {
		return nil, err
	}
	before, err := b.Megabytes()
	if err != nil {
		return nil, err
	}
	stopWatching := watchMemory(b.Child)
	defer stopWatching()

	first, err := b.runOnce(ctx, fillFolder)
	if err != nil {
		return nil, err
	}
	if err := os.RemoveAll(b.cache); err != nil {
		return nil, err
	}
	cold, err := b.runOnce(ctx, func(string) error { return clock.Sleep(ctx, time.Second) })
	if err != nil {
		return nil, err
	}
	var unchanged, changed, growth samples
	wakes, alone, err := alternate(r.rounds(21, 7), func() (float64, error) {
		v, err := b.runOnce(ctx, func(string) error { return nil })
		unchanged = append(unchanged, v.stored/1e3)
		return millis(v.wake), err
	}, func() (float64, error) { return startAlone(ctx, r.dir) })
	for i := 0; i < r.rounds(5, 2) && err == nil; i++ {
		var v folderRun
		v, err = b.runOnce(ctx, func(dir string) error {
			return writeNoise(dir+"/world.db", int64(i)*77<<20+12345, 10<<20)
		})
		changed = append(changed, v.stored/(1<<20))
	}
	if err != nil {
		return nil, err
	}
	for _, size := range stopWatching() {
		growth = append(growth, size-before)
	}
	const copied = "the first snapshot"
	return []result{{
		name: "wake with a 1 GiB folder cached", format: "%.1f ms",
		measured: wakes, baseline: alone, against: "the game alone",
		target: "p50 <= baseline + 100 ms", met: wakes.p50() <= alone.p50()+100,
	}, {
		name: "wake with none of it cached", format: "%.1f s", measured: samples{cold.wake.Seconds()},
		baseline: samples{first.sleep.Seconds()}, against: copied,
	}, {
		name: "stored by a sleep with nothing changed", format: "%.0f KB",
		measured: unchanged, baseline: samples{first.stored / 1e3},
		against: copied, target: "each < 100 KB", met: slices.Max(unchanged) < 100,
	}, {
		name: "stored by a sleep with 10 MiB changed", format: "%.1f MiB",
		measured: changed, baseline: samples{first.stored / (1 << 20)},
		against: copied, target: "each < 30 MiB", met: slices.Max(changed) < 30,
	}, {
		name: "idle wrapper's memory, after a download", format: "%.1f MB",
		measured: samples{cold.idle}, baseline: samples{before},
		against: "the manager before", target: "< 40 MB", met: cold.idle < 40,
	}, {
		name: "wrapper's memory over a 1 GiB upload", format: "%.1f MB",
		measured: first.uploading, baseline: samples{cold.idle},
		against: "idle", target: "peak < 150 MB", met: slices.Max(first.uploading) < 150,
	}, {
		name: "manager's growth over all of that", format: "%.1f MB", measured: growth, baseline: samples{before},
		against: "the manager before", net: true, target: "peak <= 64 MB", met: slices.Max(growth) <= 64,
	}}, nil
}

// folderRun is one run of the world. stored is in bytes, and the wrapper's memory in megabytes.
type folderRun struct {
	wake, sleep  time.Duration
	stored, idle float64
	uploading    samples
}

// runOnce wakes the world, has play change its folder, and puts it to sleep.
func (b folderBench) runOnce(ctx context.Context, play func(dir string) error) (v folderRun, err error) {
	if v.wake, err = b.join(ctx, b.proxy, ""); err != nil {
		return v, err
	}
	dirs, _ := filepath.Glob(b.cache + "/world-*/data") // the pattern is sound
	dir := strings.Join(dirs, "")
	if err := play(dir); err != nil {
		return v, err
	}
	text, readErr := os.ReadFile(dir + "/wrapper.pid")
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	wrapper := &child.Child{Process: &os.Process{Pid: pid}}
	v.idle, err = wrapper.Megabytes()
	p, proxyErr := b.admin.Proxy(ctx, b.proxy)
	before, sizeErr := b.tableBytes(ctx)
	if err := errors.Join(readErr, err, proxyErr, sizeErr); err != nil {
		return v, err
	}

	began, stopWatching := time.Now(), watchMemory(wrapper)
	err = b.archive(ctx, *p.CollectionID)
	v.sleep, v.uploading = time.Since(began), stopWatching()
	if err != nil {
		return v, err
	}
	after, err := b.tableBytes(ctx)
	v.stored = after - before
	return v, err
}

// tableBytes is the size on disk of all that holds saves, with its indexes.
func (b folderBench) tableBytes(ctx context.Context) (size float64, err error) {
	err = b.queryRow(ctx, `SELECT sum(pg_total_relation_size(t))::float8
		FROM unnest('{chunks,blobs,blob_refs,saves,past_saves}'::regclass[]) t`, &size)
	return size, err
}

// watchMemory samples a process until stop is called, or it ends.
func watchMemory(c *child.Child) (stop func() samples) {
	ctx, cancel := context.WithCancel(context.Background())
	var sizes samples
	done := make(chan struct{})
	go func() {
		defer close(done)
		for size, err := c.Megabytes(); err == nil && ctx.Err() == nil; size, err = c.Megabytes() {
			sizes = append(sizes, size)
			time.Sleep(20 * time.Millisecond)
		}
	}()
	return func() samples {
		cancel()
		<-done
		return sizes
	}
}

// fillFolder writes one file of 512 MiB, 64 of 7 MiB and 1,024 of 64 KiB.
func fillFolder(dir string) error {
	err := writeNoise(dir+"/world.db", 0, 512<<20)
	for i := range 64 {
		err = errors.Join(err, writeNoise(fmt.Sprint(dir, "/region-", i), 0, 7<<20))
	}
	for i := range 1024 {
		err = errors.Join(err, writeNoise(fmt.Sprint(dir, "/player-", i), 0, 64<<10))
	}
	return err
}

func writeNoise(path string, offset, size int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = io.CopyN(io.NewOffsetWriter(file, offset), rand.Reader, size)
	return errors.Join(err, file.Close())
}

// startAlone times the game from its spawn to its ready line.
func startAlone(ctx context.Context, dir string) (float64, error) {
	game := exec.CommandContext(ctx, "sh", "-c", folderGame)
	game.Dir = dir
	output, err := game.StdoutPipe()
	if err != nil {
		return 0, err
	}
	began := time.Now()
	if err := game.Start(); err != nil {
		return 0, err
	}
	_, err = bufio.NewReader(output).ReadString('\n')
	took := time.Since(began)
	_ = game.Process.Kill() // it has nothing to save
	_ = game.Wait()
	return millis(took), err
}
