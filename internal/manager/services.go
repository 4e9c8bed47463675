package manager

import (
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/manager/api"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/manager/characters"
	"github.com/worldtree/worldtree/internal/manager/collections"
	"github.com/worldtree/worldtree/internal/manager/console"
	"github.com/worldtree/worldtree/internal/manager/events"
	"github.com/worldtree/worldtree/internal/manager/gateways"
	"github.com/worldtree/worldtree/internal/manager/join"
	"github.com/worldtree/worldtree/internal/manager/link"
	"github.com/worldtree/worldtree/internal/manager/messages"
	"github.com/worldtree/worldtree/internal/manager/overview"
	"github.com/worldtree/worldtree/internal/manager/party"
	"github.com/worldtree/worldtree/internal/manager/players"
	"github.com/worldtree/worldtree/internal/manager/quickplay"
	"github.com/worldtree/worldtree/internal/manager/quota"
	"github.com/worldtree/worldtree/internal/manager/reconcile"
	"github.com/worldtree/worldtree/internal/manager/saves"
	"github.com/worldtree/worldtree/providers"
)

// newServices builds each service from those that it uses. stopping is closed when the replica stops.
func newServices(b *backend.Backend, tokens *auth.Tokens, o Options, stopping <-chan struct{}) api.Services {
	limits, linkTimeout := o.Config.Limits, o.Config.LinkTimeout.Std()
	linkTokens, passwords := auth.NewLinks(b.Installation.LinkKey), auth.NewPasswords(limits, b.Clock.Now)
	quotas := quota.New(b, limits)

	s := api.Services{Tokens: tokens}
	s.Hosts, s.Registry = pools(b, o.Providers)
	var regions []string
	var shown []overview.Provider
	var pinged []quickplay.Provider
	followers := map[string]providers.LogFollower{}
	for i, p := range o.Providers {
		entry := config.Provider{Kind: config.KindCustom}
		if i < len(o.Config.Providers) { // the configured ones come first
			entry = o.Config.Providers[i]
		}
		shown = append(shown, overview.Provider{Name: p.Name, Kind: entry.Kind, Region: p.Region, Provider: p.Provider})
		pinged = append(pinged, quickplay.Provider{
			Name: p.Name, Region: p.Region, PingURL: entry.PingURL, Provider: p.Provider,
		})
		if follower, ok := p.Provider.(providers.LogFollower); ok {
			followers[p.Name] = follower
		}
		if _, regional := p.Provider.(providers.Regional); regional {
			p.Region = "" // its servers may be in any region
		}
		regions = append(regions, p.Region)
	}

	s.Parties = party.New(b)
	s.Overview = overview.New(b, s.Parties, shown)
	s.Catalog = catalog.New(b, quotas, passwords, o.Config, regions)
	s.Joiner = join.New(b, s.Catalog, s.Parties, quotas, join.Options{
		Passwords: passwords, Stopping: stopping, Count: s.Overview.Count,
	})
	s.Gateways = gateways.New(b, s.Catalog, s.Joiner, o.Config)
	s.Regions = quickplay.NewRegions(b, pinged)
	s.Matcher = quickplay.New(b, s.Catalog, s.Joiner, s.Regions)
	s.Collections = collections.New(b, stopping)
	s.Players, s.Quotas = players.New(b, s.Parties), quotas
	s.Console = console.New(b, s.Catalog, followers, stopping)
	s.Saves = saves.New(b, s.Catalog, quotas, o.Config.Saves)
	s.Games = saves.NewGames(b, s.Catalog, quotas, o.Config.Saves)
	s.Events = events.New(b, s.Catalog, s.Collections, s.Parties, tokens)
	s.Characters, s.Messages = characters.New(b, s.Catalog, limits), messages.New(b, limits.MessagesPerSecond)
	s.Links = link.New(b, s.Joiner, s.Parties, link.Options{
		Messages: s.Messages, Tokens: linkTokens, LinkTimeout: linkTimeout, URL: o.URL, Gateway: o.Config.Gateway,
	})
	s.Loop = reconcile.New(b, reconcile.Options{
		Providers: o.Providers, Links: linkTokens, URL: o.URL, LinkTimeout: linkTimeout,
	})
	return s
}
