//go:build unix

package main

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"path"
	"time"

	"github.com/worldtree/worldtree/chaos/game"
	"github.com/worldtree/worldtree/chaos/record"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// playWrapped is one step of a bot in a wrapped game, which stays for up to so many steps and then joins again.
func (b *bot) playWrapped(ctx context.Context, proxy string, steps int) {
	if b.stay == nil {
		if seat, ok := b.seat(ctx, proxy, ""); ok {
			b.stay = b.enter(proxy, seat.Connection.URL, game.Ask{Instance: seat.InstanceID}, askTimeout)
			b.steps = b.random.IntN(steps)
		}
		return
	}
	b.steps--
	if b.steps < 0 {
		b.stay.hangUp()
	}
}

// relocate is one step of a bot that puts a wrapped world to sleep, mostly to wake on another machine.
// The one that it returns to then has a folder that is out of date.
func (b *bot) relocate(ctx context.Context, id string) {
	c := b.crowd
	b.pause(ctx, 2*time.Second+time.Duration(b.random.IntN(3000))*time.Millisecond)
	if c.paused.Load() {
		return
	}
	proxy, err := c.admin.Proxy(ctx, id)
	if err != nil || proxy.CollectionID == nil {
		return
	}
	c.log.Note(record.Entry{Kind: record.Stop, Proxy: id, Collection: *proxy.CollectionID})
	if b.random.IntN(4) > 0 {
		other := map[string]string{"near": "far", "far": "near"}[proxy.Region]
		_, _ = c.admin.UpdateProxy(ctx, id, wire.ProxyPatch{Region: &other}) // or it stays
	}
	_, _ = c.admin.Archive(ctx, *proxy.CollectionID, wire.Stop{Reason: "chaos"}, 0) // or it plays on
}

// watchFolders records the snapshots that the manager gives out.
func (r *rig) watchFolders(ctx context.Context) {
	for clock.Sleep(ctx, time.Second) == nil {
		call, cancel := context.WithTimeout(ctx, 2*time.Second)
		_ = r.readFolders(call, record.Snapshot) // the manager may be down
		cancel()
	}
}

func (r *rig) readFolders(ctx context.Context, kind record.Kind) error {
	for _, code := range r.wrappedWorlds() {
		call := r.log.Begin(record.Entry{Kind: kind, Proxy: r.ids[code]})
		var archive bytes.Buffer
		err := r.admin.DownloadFolder(ctx, code, "", &archive)
		if err == nil {
			call.Value, err = valueIn(tar.NewReader(&archive))
		}
		if err != nil && client.CodeOf(err) != wire.NotFound {
			return err
		}
		r.log.End(call, record.OK)
	}
	return nil
}

func valueIn(archive *tar.Reader) (string, error) {
	for {
		file, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return "", nil
		} else if err != nil {
			return "", err
		}
		if path.Clean(file.Name) == game.FolderFile {
			value, err := io.ReadAll(archive)
			return string(value), err
		}
	}
}
