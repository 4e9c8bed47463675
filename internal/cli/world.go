package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func (a *app) settings() *cobra.Command {
	const short = "Show a proxy's settings, or change some; KEY alone gives one its default"
	cmd := a.remote("settings", short, func(ctx context.Context, c *client.Client, args []string) error {
		profile, err := c.ProfileOf(ctx, args[0])
		if err != nil {
			return err
		}
		texts, changes := map[string]string{}, wire.Settings{}
		for _, arg := range args[1:] {
			key, text, given := strings.Cut(arg, "=")
			if changes[key] = nil; given {
				texts[key] = text
			}
		}
		maps.Copy(changes, world.Settings(profile.Settings).Parse(texts))
		p, err := c.Proxy(ctx, args[0])
		if err == nil && len(changes) > 0 {
			p, err = c.UpdateProxy(ctx, p.ID, wire.ProxyPatch{Settings: changes})
		}
		if err != nil {
			return err
		}
		t := table{{"KEY", "VALUE", "TYPE", "LABEL"}}
		for _, key := range slices.Sorted(maps.Keys(profile.Settings)) {
			s := profile.Settings[key]
			t = append(t, []string{key, world.SettingText(p.Settings[key]),
				cmp.Or(strings.Join(s.Choices, "|"), s.Type), s.Label})
		}
		return a.show(world.MergeSettings(nil, p.Settings), t)
	})
	return withArgs(cmd, "settings PROXY [KEY=VALUE...]", cobra.MinimumNArgs(1))
}

func (a *app) size() *cobra.Command {
	const short = "Show how much a proxy stores"
	return a.remote("size PROXY", short, func(ctx context.Context, c *client.Client, args []string) error {
		s, err := c.Storage(ctx, args[0])
		if err != nil {
			return err
		}
		t := table{{"Bytes now", fmt.Sprint(s.Size)}, {"Stored, with history", fmt.Sprint(s.Stored)}}
		for _, f := range s.Folders {
			t = append(t, []string{"Folder of " + f.Channel, fmt.Sprint(f.Size)})
		}
		return a.show(s, t)
	})
}

func channelFlag(cmd *cobra.Command, channel *string) *cobra.Command {
	cmd.Flags().StringVar(channel, "channel", "", "the shard, such as main:alpha (default the first)")
	return cmd
}

func (a *app) download() *cobra.Command {
	var channel string
	const short = "Write a proxy's folder to a new file, as a tar"
	return channelFlag(a.remote("download PROXY FILE", short,
		func(ctx context.Context, c *client.Client, args []string) error {
			file, err := os.OpenFile(args[1], os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
			if err != nil {
				return err
			}
			err = c.DownloadFolder(ctx, args[0], channel, io.MultiWriter(file, a.meter("Downloaded")))
			if err = cmp.Or(err, file.Close()); err != nil {
				_ = os.Remove(args[1]) // a part of a folder would pass for all of it
			}
			return err
		}), &channel)
}

func (a *app) upload() *cobra.Command {
	var channel string
	const short = "Replace a sleeping proxy's folder from a tar or a zip"
	return channelFlag(a.remote("upload PROXY FILE", short,
		func(ctx context.Context, c *client.Client, args []string) error {
			file, err := os.Open(args[1])
			if err != nil {
				return err
			}
			defer file.Close()
			done, err := c.ReplaceFolder(ctx, args[0], channel, io.TeeReader(file, a.meter("Sent")))
			if err != nil {
				return err
			}
			return a.show(done, table{{"Bytes", fmt.Sprint(done.Size)}, {"To undo, restore", done.UndoCollectionID}})
		}), &channel)
}

func (a *app) copyProxy() *cobra.Command {
	const short = "Make a private proxy from a restorable run or a snapshot of another"
	return a.remote("copy PROXY COLLECTION NAME", short,
		func(ctx context.Context, c *client.Client, args []string) error {
			p, err := c.CopyProxy(ctx, args[0], wire.NewCopy{CollectionID: args[1], Name: args[2]})
			if err != nil {
				return err
			}
			return a.show(p, proxyFacts(p))
		})
}

func (a *app) eraseProxy() *cobra.Command {
	const short = "Delete an ended proxy, with its saves and history"
	return a.remote("erase PROXY", short, func(ctx context.Context, c *client.Client, args []string) error {
		return c.EraseProxy(ctx, args[0])
	})
}

func (a *app) snapshots() *cobra.Command {
	list := a.remote("list PROXY", "List a proxy's kept snapshots",
		func(ctx context.Context, c *client.Client, args []string) error {
			return showList(a, c.Snapshots(ctx, args[0]), 0, "snapshots", snapshotRows)
		})
	var from string
	const short = "Keep a proxy as it is now, under a name"
	keep := a.remote("keep PROXY NAME", short, func(ctx context.Context, c *client.Client, args []string) error {
		kept, err := c.KeepSnapshot(ctx, args[0], wire.NewSnapshot{Name: args[1], CollectionID: from})
		if err != nil {
			return err
		}
		return a.show(kept, snapshotRows([]wire.Collection{kept}))
	})
	keep.Flags().StringVar(&from, "collection", "", "keep it as this run left it")
	remove := a.remote("delete PROXY SNAPSHOT", "Delete one, given its id",
		func(ctx context.Context, c *client.Client, args []string) error {
			return c.DeleteSnapshot(ctx, args[0], args[1])
		})
	return group("snapshots", "Keep worlds as they are, to restore or copy later", list, keep, remove)
}

func snapshotRows(snapshots []wire.Collection) table {
	t := table{{"ID", "OF", "NAME"}}
	for _, s := range snapshots {
		t = append(t, []string{s.ID, localTime(s.ArchivedAt), s.Name})
	}
	return t
}
