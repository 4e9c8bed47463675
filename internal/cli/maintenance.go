package cli

import (
	"cmp"
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func (a *app) announce() *cobra.Command {
	var proxy, profile string
	const short = "Send a message to the players of every world that is awake"
	cmd := a.remote("announce MESSAGE", short, func(ctx context.Context, c *client.Client, args []string) error {
		if proxy != "" && profile != "" {
			return usage("give --proxy or --profile, not both")
		} else if proxy != "" {
			return c.Announce(ctx, proxy, args[0])
		}
		told, err := c.AnnounceToAll(ctx, profile, args[0])
		if err != nil {
			return err
		}
		return a.show(told, table{{"Worlds told", strconv.Itoa(told.Worlds)}})
	})
	return scopeFlags(cmd, &proxy, &profile)
}

func scopeFlags(cmd *cobra.Command, proxy, profile *string) *cobra.Command {
	cmd.Flags().StringVar(proxy, "proxy", "", "only this world")
	cmd.Flags().StringVar(profile, "profile", "", "only the worlds of this profile")
	return cmd
}

func (a *app) maintenance() *cobra.Command {
	var m wire.Maintenance
	list := a.remote("list", "List those under way", func(ctx context.Context, c *client.Client, _ []string) error {
		return showList(a, c.Maintenances(ctx), 0, "maintenances", func(all []wire.Maintenance) table {
			t := table{{"OF", "SINCE", "MESSAGE"}}
			for _, m := range all {
				t = append(t, []string{cmp.Or(m.ProxyID, m.Profile, "all worlds"), localTime(&m.Since), m.Message})
			}
			return t
		})
	})
	const short = "Refuse players' joins with a message; those who are playing stay"
	begin := a.remote("begin MESSAGE", short, func(ctx context.Context, c *client.Client, args []string) error {
		m.Message = args[0]
		return c.BeginMaintenance(ctx, m)
	})
	end := a.remote("end", "Let players join again", func(ctx context.Context, c *client.Client, _ []string) error {
		return c.EndMaintenance(ctx, m)
	})
	return group("maintenance", "Keep players out for a while, whatever owners do",
		list, scopeFlags(begin, &m.ProxyID, &m.Profile), scopeFlags(end, &m.ProxyID, &m.Profile))
}
