//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/worldtree/worldtree/chaos/game"
	"github.com/worldtree/worldtree/chaos/record"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// dailyQuota is in the name of a key that counts a player's new proxies, for a day.
const dailyQuota = "{ledger:created:"

// awaitRecovery pauses the bots, and records how long it takes until an audit finds nothing.
func (r *rig) awaitRecovery(ctx context.Context, c *crowd, after string, allowed time.Duration) {
	c.paused.Store(true)
	r.await(ctx, after, allowed, c.audit)
}

func (r *rig) await(
	ctx context.Context, after string, allowed time.Duration, audit func(context.Context, time.Time) error,
) {
	call := r.log.Begin(record.Entry{Kind: record.Settle, Value: after})
	for {
		err := audit(ctx, call.Call)
		late := time.Since(call.Call) > allowed
		if err == nil && !late {
			call.Detail = ""
			r.log.End(call, record.OK)
			return
		} else if err != nil {
			call.Detail = strings.ReplaceAll(err.Error(), "\n", "; ")
		}
		if late || clock.Sleep(ctx, 100*time.Millisecond) != nil {
			r.log.End(call, record.Failed)
			return
		}
	}
}

// finish stops the bots, expects no game or key to remain, and reads every save once more.
func (r *rig) finish(ctx context.Context, c *crowd) error {
	r.log.Note(record.Entry{Kind: record.Stop, Proxy: c.permanent[0]})
	if _, err := r.admin.UpdateProxy(ctx, c.permanent[0], wire.ProxyPatch{AlwaysOn: new(false)}); err != nil {
		return errors.Join(err, c.stopBots())
	}
	_ = c.stopBots()
	c.bots = nil
	// Abandoned windows close, held seats lapse and worlds go idle; then the last keys have 10 s to live.
	r.await(ctx, "everybody left", 12*time.Second+recovery, func(ctx context.Context, since time.Time) error {
		if left := game.Running(r.records()); len(left) > 0 {
			return fmt.Errorf("%d game processes are left over", len(left))
		}
		keys, err := r.redisKeys(ctx)
		maps.DeleteFunc(keys, func(name string, key redisKey) bool {
			return strings.Contains(name, dailyQuota) && key.TTL > 0
		})
		if len(keys) > 0 {
			return fmt.Errorf("Redis keys are left over: %v", slices.Sorted(maps.Keys(keys)))
		}
		return errors.Join(err, c.audit(ctx, since))
	})
	return errors.Join(
		r.scanCollections(ctx, map[string]string{}, true), r.readSaves(ctx),
		r.readFolders(ctx, record.ReadFolder), r.readInstances(ctx), r.checkRelayed(ctx), r.countItems(ctx),
	)
}

// readInstances records how each instance ended.
func (r *rig) readInstances(ctx context.Context) error {
	for i, err := range r.admin.Instances(ctx, client.Filter{}) {
		if err != nil {
			return err
		} else if i.EndedAt == nil {
			continue // the audit has found it
		}
		e := record.Entry{
			Kind: record.Ended, Call: i.CreatedAt.Local(), Return: i.EndedAt.Local(), Outcome: record.OK,
			Proxy: i.ProxyID, Collection: i.CollectionID, Instance: i.ID, Value: string(i.State), Detail: i.Reason,
		}
		if i.ReadyAt == nil {
			e.Outcome = record.NeverReady
		} else if !i.Saved {
			e.Outcome = record.Unsaved
		}
		r.log.Copy(e)
	}
	return nil
}

func (r *rig) readSaves(ctx context.Context) error {
	entries, err := record.Read(r.records())
	saves := map[record.Entry]bool{}
	for _, e := range entries {
		if e.Kind == record.SavePlayer {
			saves[record.Entry{Kind: record.ReadPlayer, Proxy: e.Proxy, Player: e.Player}] = true
			saves[record.Entry{Kind: record.Load, Proxy: e.Proxy}] = true
		}
	}
	for e := range saves {
		scope, key := wire.ScopePlayer, e.Player
		if e.Kind == record.Load {
			scope, key = wire.ScopeWorld, game.WorldKey
		}
		call := r.log.Begin(e)
		saved, failure := r.admin.Save(ctx, e.Proxy, scope, key)
		if failure != nil && client.CodeOf(failure) != wire.NotFound {
			return failure
		}
		call.Revision, call.Value = saved.Revision, game.Value(saved.Data)
		r.log.End(call, record.OK)
	}
	return err
}
