package cli

import (
	"context"
	"iter"
	"strings"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func (a *app) players() *cobra.Command {
	kick := func(c *client.Client) ruling { return c.Kick }
	ban := func(c *client.Client) ruling { return c.Ban }
	return group("players", "See who plays, decide who may, and keep their data",
		playerList(a, "list", "List who is in a world", (*client.Client).Players, "SINCE",
			func(v wire.Visitor) []string {
				return []string{v.Player, v.Name, localTime(&v.Since)}
			}),
		playerList(a, "recent", "List who has been in a world", (*client.Client).Recent, "LAST SEEN",
			func(r wire.RecentPlayer) []string { return []string{r.Player, r.Name, localTime(&r.At)} }),
		playerList(a, "bans", "List who is banned from a world", (*client.Client).Bans, "REASON", ruleRow),
		playerList(a, "allowed", "List a world's allow list", (*client.Client).Allowed, "REASON", ruleRow),
		playerList(a, "co-owners", "List a world's co-owners", (*client.Client).CoOwners, "",
			func(p wire.Person) []string { return []string{p.Player, p.Name, ""} }),
		a.putOut("kick", "Put a player out of a world", kick),
		a.putOut("ban", "Put a player out, and keep them out", ban),
		a.rule("unban", "Lift a ban", (*client.Client).Unban),
		a.rule("allow", "Add a player to the allow list", (*client.Client).Allow),
		a.rule("disallow", "Take a player off the allow list", (*client.Client).Disallow),
		a.rule("add-owner", "Make a player a co-owner", (*client.Client).AddCoOwner),
		a.rule("remove-owner", "Remove a co-owner", (*client.Client).RemoveCoOwner),
		a.locate(), a.quota(), a.erasePlayer())
}

// named is a player's id, after their name if they have one.
func named(id, name string) string {
	if name == "" {
		return id
	}
	return name + " (" + id + ")"
}

func ruleRow(r wire.AccessRule) []string { return []string{r.Player, r.Name, r.Reason} }

func playerList[T any](
	a *app, use, short string, list func(*client.Client, context.Context, string) iter.Seq2[T, error],
	lastColumn string, row func(T) []string,
) *cobra.Command {
	var limit uint
	cmd := a.remote(use+" PROXY", short, func(ctx context.Context, c *client.Client, args []string) error {
		return showList(a, list(c, ctx, args[0]), limit, "players", func(items []T) table {
			t := table{{"PLAYER", "NAME", lastColumn}}
			for _, item := range items {
				t = append(t, row(item))
			}
			return t
		})
	})
	limitFlag(cmd, &limit)
	return cmd
}

type ruling func(ctx context.Context, proxy, player, reason string) error

func (a *app) putOut(use, short string, of func(*client.Client) ruling) *cobra.Command {
	var reason string
	cmd := a.remote(use+" PROXY PLAYER", short, func(ctx context.Context, c *client.Client, args []string) error {
		return of(c)(ctx, args[0], args[1], reason)
	})
	cmd.Flags().StringVar(&reason, "reason", "", "what the player may be shown")
	return cmd
}

func (a *app) rule(use, short string, do func(*client.Client, context.Context, string, string) error) *cobra.Command {
	return a.remote(use+" PROXY PLAYER", short, func(ctx context.Context, c *client.Client, args []string) error {
		return do(c, ctx, args[0], args[1])
	})
}

func (a *app) locate() *cobra.Command {
	const short = "Say where some players are playing"
	cmd := a.remote("where", short, func(ctx context.Context, c *client.Client, args []string) error {
		return showList(a, c.Locate(ctx, args...), 0, "players", func(found []wire.Located) table {
			t := table{{"PLAYER", "NAME", "WORLDS"}}
			for _, l := range found {
				var worlds []string
				for _, stay := range l.Playing {
					worlds = append(worlds, stay.ProxyName+" "+stay.Channel)
				}
				t = append(t, []string{l.Player, l.Name, strings.Join(worlds, ", ")})
			}
			return t
		})
	})
	return withArgs(cmd, "where PLAYER...", cobra.MinimumNArgs(1))
}

// withArgs is for a command that takes a varying number of arguments.
func withArgs(cmd *cobra.Command, use string, check cobra.PositionalArgs) *cobra.Command {
	cmd.Use, cmd.Args = use, func(cmd *cobra.Command, args []string) error {
		if check(cmd, args) != nil {
			return usage("write it as: %s", cmd.UseLine())
		}
		return nil
	}
	return cmd
}

func (a *app) quota() *cobra.Command {
	var limits wire.Quota
	var stored config.Size
	var reset bool
	const short = "Show what a player's worlds may take, or give them limits of their own"
	cmd := a.remote("quota PLAYER", short, func(ctx context.Context, c *client.Client, args []string) (err error) {
		var use wire.QuotaUse
		if limits.StoredBytes = int64(stored); reset || limits != (wire.Quota{}) {
			use, err = c.SetQuota(ctx, args[0], limits)
		} else {
			use, err = c.Quota(ctx, args[0])
		}
		if err != nil {
			return err
		}
		return a.show(use, table{
			{"Worlds", outOf(use.Used.Worlds, use.Limit.Worlds)},
			{"Awake", outOf(use.Used.AwakeWorlds, use.Limit.AwakeWorlds)},
			{"Stored bytes", outOf(int(use.Used.StoredBytes), int(use.Limit.StoredBytes))},
		})
	})
	flags := cmd.Flags()
	flags.IntVar(&limits.Worlds, "worlds", 0, "how many they may own")
	flags.IntVar(&limits.AwakeWorlds, "awake", 0, "how many may be awake at once")
	flags.Func("stored", "how much they may store, such as 20GiB", func(text string) error {
		return stored.UnmarshalText([]byte(text))
	})
	flags.BoolVar(&reset, "reset", false, "go back to the configured limits, as those that are left out do")
	return cmd
}

func (a *app) erasePlayer() *cobra.Command {
	const short = "Delete a player's name, visits and saves, in every world and all of its history"
	return a.remote("erase PLAYER", short, func(ctx context.Context, c *client.Client, args []string) error {
		return c.ErasePlayer(ctx, args[0])
	})
}
