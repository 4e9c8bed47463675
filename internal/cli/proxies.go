package cli

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func (a *app) proxies() *cobra.Command {
	return group("proxies", "List, create, move and end worlds",
		a.listProxies(), a.createProxy(), a.showProxy(), a.endProxy(),
		a.settings(), a.size(), a.verify(), a.download(), a.upload(), a.copyProxy(),
		a.restoreProxy(), a.exportProxy(), a.importProxy(), a.eraseProxy())
}

func (a *app) listProxies() *cobra.Command {
	var f client.ProxyFilter
	var limit uint
	const short = "List the public proxies, waking none"
	cmd := a.remote("list", short, func(ctx context.Context, c *client.Client, _ []string) error {
		return showList(a, c.Proxies(ctx, f), limit, "proxies", proxyRows)
	})
	flags := cmd.Flags()
	flags.StringVarP(&f.Search, "search", "q", "", "only those that match this text")
	flags.StringVar(&f.Profile, "profile", "", "only those of this profile")
	flags.StringVar(&f.Mode, "mode", "", "only those with this mode")
	flags.StringVar(&f.Region, "region", "", "only those in this region")
	flags.StringVar((*string)(&f.State), "state", "", "only those sleeping, starting, running, stopping or ended")
	flags.BoolFunc("has-password", "only those with a password; =false for those without", setBool(&f.HasPassword))
	flags.BoolFunc("has-room", "only those with room; =false for the full", setBool(&f.HasRoom))
	flags.BoolVar(&f.Mine, "mine", false, "the caller's own")
	flags.BoolVar(&f.Visited, "visited", false, "those that the caller has been in")
	flags.StringToStringVar(&f.Settings, "setting", nil, "only those with this value of a public setting")
	flags.BoolVar(&f.All, "all", false, "the private and the ended too (admins)")
	flags.StringVar(&f.Sort, "sort", "", "players, name or created")
	limitFlag(cmd, &limit)
	return cmd
}

// setBool sets a flag that may be true, false or left out.
func setBool(target **bool) func(string) error {
	return func(text string) error {
		value, err := strconv.ParseBool(text)
		*target = &value
		return err
	}
}

func (a *app) createProxy() *cobra.Command {
	var p wire.NewProxy
	var private bool
	var data string
	const short = "Create a proxy, which sleeps until somebody joins"
	cmd := a.remote("create NAME", short, func(ctx context.Context, c *client.Client, args []string) error {
		if p.Profile == "" {
			return usage("--profile is missing: name one of the profiles in your worlds.yaml")
		}
		p.Name, p.Public, p.Data = args[0], new(!private), json.RawMessage(data)
		if data != "" && !json.Valid(p.Data) {
			return usage(`--data must be JSON, such as '{"seed": 7}'`)
		}
		created, err := c.CreateProxy(ctx, p)
		if err != nil {
			return err
		}
		return a.show(created, proxyFacts(created))
	})
	cmd.Example = `  worldtree proxies create "Friday night" --profile highlands --private`
	flags := cmd.Flags()
	flags.StringVar(&p.Profile, "profile", "", "the kind of world (required)")
	flags.StringVar(&p.Code, "code", "", "a short name to find it by (default an unguessable one)")
	flags.StringVar(&p.Owner, "owner", "", "the player who owns it")
	flags.StringVar(&p.Description, "description", "", "shown in the world browser")
	flags.BoolVar(&private, "private", false, "keep it out of the world browser")
	flags.StringVar(&p.Password, "password", "", "what players must give to join")
	flags.StringVar(&p.Region, "region", "", "where it runs (default anywhere)")
	flags.StringVar(&p.Mode, "mode", "", "its game mode (default the profile's)")
	flags.StringVar(&p.Map, "map", "", "one of the profile's maps")
	flags.StringVar(&data, "data", "", "JSON for its game servers")
	flags.IntVar(&p.MaxPlayers, "max-players", 0, "a cap on all its zones together")
	flags.BoolVar(&p.AlwaysOn, "always-on", false, "keep it running while it is empty")
	flags.BoolVar(&p.EndsWithCollection, "ends-with-collection", false, "end it when a collection is archived")
	flags.BoolVar(&p.EndsWithAnyInstance, "ends-with-any-instance", false, "end it when an instance stops or fails")
	return cmd
}

func (a *app) showProxy() *cobra.Command {
	const short = "Show a proxy, given its id or code"
	return a.remote("show PROXY", short, func(ctx context.Context, c *client.Client, args []string) error {
		p, err := c.Proxy(ctx, args[0])
		if err != nil {
			return err
		}
		return a.show(p, proxyFacts(p))
	})
}

func (a *app) endProxy() *cobra.Command {
	var noWait bool
	const short = "End a proxy for good and archive its collection; its history stays"
	cmd := a.remote("end PROXY", short, func(ctx context.Context, c *client.Client, args []string) error {
		p, err := c.Proxy(ctx, args[0])
		if err != nil {
			return err
		}
		// From here on by id: the code may pass to another proxy.
		if err := c.EndProxy(ctx, p.ID); err != nil {
			return err
		}
		if p.CollectionID != nil && !noWait {
			if _, err := a.awaitArchive(ctx, c, *p.CollectionID, wire.Stop{Reason: "the proxy was ended"}); err != nil {
				return err
			}
		}
		if p, err = c.Proxy(ctx, p.ID); err != nil {
			return err
		}
		return a.show(p, proxyRows([]wire.Proxy{p}))
	})
	noWaitFlag(cmd, &noWait)
	return cmd
}

func proxyRows(proxies []wire.Proxy) table {
	t := table{{"CODE", "STATE", "PLAYERS", "ACCESS", "PROFILE", "MAP", "NAME"}}
	for _, p := range proxies {
		t = append(t, []string{
			p.Code, string(p.State), outOf(p.Players, orZero(p.MaxPlayers)), access(p), p.Profile, p.Map, p.Name,
		})
	}
	return t
}

func proxyFacts(p wire.Proxy) table {
	rules := joinLabels(
		label{p.AlwaysOn, "always on"},
		label{p.EndsWithCollection, "ends with its collection"},
		label{p.EndsWithAnyInstance, "ends with any instance"},
	)
	facts := table{
		{"Name", p.Name}, {"Code", p.Code}, {"ID", p.ID}, {"Description", p.Description},
		{"State", string(p.State)}, {"Players", outOf(p.Players, orZero(p.MaxPlayers))},
		{"Collection", orZero(p.CollectionID)},
		{"Access", access(p)}, {"Owner", named(p.Owner, p.OwnerName)}, {"Rules", rules},
		{"Profile", p.Profile}, {"Mode", p.Mode}, {"Map", p.Map}, {"Region", p.Region},
		{"Data", string(p.Data)}, {"Created", localTime(&p.CreatedAt)},
	}
	if p.Address != "" {
		facts = slices.Insert(facts, 3, []string{"Address", p.Address})
	}
	return facts
}

func access(p wire.Proxy) string {
	return joinLabels(label{p.Public, "public"}, label{!p.Public, "private"},
		label{p.HasPassword, "password"}, label{p.Closed, "closed"}, label{p.Maintenance != "", "maintenance"})
}

type label struct {
	applies bool
	text    string
}

// joinLabels joins the texts of the labels that apply.
func joinLabels(labels ...label) string {
	var texts []string
	for _, l := range labels {
		if l.applies {
			texts = append(texts, l.text)
		}
	}
	return strings.Join(texts, ", ")
}
