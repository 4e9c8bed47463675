package main

import (
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// note is what a key's type and comment do not say.
type note struct {
	// text stands in for a comment that is missing, or that speaks to Go programmers.
	text     string
	enum     []string
	required bool
	// varies is for a key whose default, or whether it is required, depends on other keys.
	varies bool
}

// notes are found by a struct's name and a key. One that finds no key is an error.
var notes = map[string]note{
	"world.Worlds.builds":   {text: "How to run each game."},
	"world.Worlds.profiles": {text: "The kinds of world."},
	"world.Worlds.proxies":  {text: "The worlds, as players see them. Each sleeps until somebody joins."},
	"world.Worlds.blueprint": {
		text: "Which builds each host runs; the first rule that matches holds. It replaces the stored blueprint.",
	},

	"providers.Build.name": {required: true, text: "Up to 63 lower-case letters, digits and -."},
	"providers.Build.command": {
		text: "The program and its arguments, run without a shell. " +
			"Placeholders such as {port.NAME} are filled, and worldtree means the manager's binary.",
	},
	"providers.Build.image": {text: "The image that Agones runs."},
	"providers.Build.env": {
		text: "Variables for the game. Their values take the placeholders of command.",
	},
	"providers.Build.ports": {
		text: "The game's ports by name, such as {game: 7777/udp}. The provider assigns the ones that players use. " +
			"Required without registry.",
	},
	"providers.Build.sdk": {
		enum: []string{providers.SDKNone, providers.SDKAgones},
		text: "How the game gets its assignment: in its environment, or from the Agones SDK.",
	},
	"providers.Build.warm": {
		text: "How many games are started ahead of need. Needs sdk: agones or wrap.",
	},
	"providers.Build.instances_per_container": {text: "How many of a collection's instances share a container."},
	"providers.Build.version":                 {text: "A join that names a version is seated only with that one."},
	"providers.Build.archive": {
		text: "The game's files, which hosts pull. command is then relative to where they are unpacked.",
	},
	"providers.Build.health": {
		text: "How often the game must call the Agones SDK's Health. Needs a game on that SDK.",
	},
	"providers.Build.agones": {text: "The build's Fleet. Needs sdk: agones or wrap."},
	"providers.Build.url":    {varies: true},
	"providers.Build.client": {enum: []string{wire.ClientDemo}},

	"providers.Readiness.query":  {varies: true},
	"providers.Readiness.agones": {varies: true},
	"providers.Readiness.port":   {varies: true},
	"providers.Query.protocol":   {required: true, enum: providers.QueryProtocols},
	"providers.Stop.signal":      {varies: true, enum: providers.StopSignals},

	"providers.Gateway.protocol": {enum: providers.GatewayProtocols},
	"providers.Gateway.port":     {varies: true},

	"providers.Archive.url":         {required: true, text: "The http or https URL of a .tar.gz, .tar or .zip."},
	"providers.Archive.sha256":      {required: true, text: "The archive's checksum, as 64 hexadecimal digits."},
	"providers.Registry.attributes": {text: "Only the servers that have all of these."},

	"providers.Health.disabled":          {text: "Turns the check off."},
	"providers.Health.initial_delay":     {text: "How long a game has before it must call Health, in whole seconds."},
	"providers.Health.period":            {text: "How often it must call, in whole seconds."},
	"providers.Health.failure_threshold": {text: "A game that misses so many periods in a row has failed."},

	"providers.Fleet.resources":     {text: "The game's requests and limits, as Kubernetes spells them."},
	"providers.Fleet.node_selector": {text: "The labels of the nodes that it may run on."},
	"providers.Fleet.tolerations":   {text: "The taints that it tolerates, as Kubernetes spells them."},
	"providers.Fleet.pull_secrets":  {text: "The names of the Secrets that pull the image."},

	"world.Profile.name":           {required: true, text: "Up to 63 letters, digits, - and _."},
	"world.Profile.build":          {required: true, text: "The build that runs its zones."},
	"world.Profile.mode":           {text: "A label for the browser and the game."},
	"world.Profile.player_created": {text: "Lets players make proxies of it."},
	"world.Profile.owner_uploads": {
		text: "Lets a proxy's owner upload its folder, whose files can hold code that the game runs.",
	},
	"world.Profile.maps":          {text: "What a proxy's map may put in place of the first area's."},
	"world.Profile.idle":          {text: "How long a collection, or a spare shard, stays up while empty."},
	"world.Profile.seat_hold":     {text: "How long a seat waits for its player."},
	"world.Profile.start_timeout": {text: "How long a game has to say ready."},
	"world.Profile.drain":         {text: "How long a game has to save before it is stopped."},
	"world.Profile.zones": {
		required: true,
		text:     "The parts of the world, each on instances of its own. New players start in the first area.",
	},

	"world.Zone.name": {required: true, text: "Up to 63 letters, digits, - and _."},
	"world.Zone.kind": {
		enum: []string{world.Area, world.Dungeon},
		text: "An area is shared. A dungeon is private to a player or party.",
	},
	"config.Limits.stored_per_owner": {varies: true},
	"world.Zone.map":                 {varies: true, text: "Given to the game as MAP. The default is the zone's name."},
	"world.Zone.max_players":         {required: true, text: "The seats in one instance."},
	"world.Zone.soft_cap":            {text: "An area gains a shard when all its shards have this many players."},
	"world.Zone.min_shards":          {text: "How many shards of an area start with the collection."},
	"world.Zone.max_shards": {
		varies: true,
		text:   "The most instances at once. The default is 1 or min_shards for an area, and no cap for a dungeon.",
	},
	"world.Zone.open": {text: "false refuses a join that names the zone."},

	"wire.NewProxy.code": {
		required: true,
		text:     "Finds the proxy in URLs and on the next apply. Up to 64 letters, digits, - and _.",
	},
	"wire.NewProxy.name":                   {required: true, text: "What players see it as."},
	"wire.NewProxy.profile":                {required: true, text: "Its kind of world."},
	"wire.NewProxy.owner":                  {text: "The player who owns it."},
	"wire.NewProxy.description":            {text: "Shown in the world browser."},
	"wire.NewProxy.public":                 {text: "Lists it in the world browser. True if left out."},
	"wire.NewProxy.password":               {text: "What players must give to join."},
	"wire.NewProxy.region":                 {text: "Where it runs. The default is anywhere."},
	"wire.NewProxy.mode":                   {text: "Its game mode. The default is the profile's."},
	"wire.NewProxy.map":                    {text: "One of the profile's maps."},
	"wire.NewProxy.max_players":            {text: "A cap on all its zones together."},
	"wire.NewProxy.always_on":              {text: "Keeps it running with no players."},
	"wire.NewProxy.ends_with_collection":   {text: "Ends it when a collection is archived."},
	"wire.NewProxy.ends_with_any_instance": {text: "Ends it when an instance that was ready stops or fails."},

	"wire.BlueprintRule.build": {required: true, text: "A build that has a command."},

	"config.Config.providers": {
		required: true,
		text:     "What runs games. They are tried in order, among those that fit the build and region.",
	},
	"config.Config.trusted_proxies": {
		text: "The addresses or networks whose X-Forwarded-For is believed, such as 10.0.0.0/8.",
	},
	"config.Config.webhooks": {text: "Where the events of collections and instances are sent."},

	"config.Provider.name":   {required: true, text: "Up to 63 letters, digits, - and _."},
	"config.Provider.kind":   {required: true, text: "Where its games run. Each kind has keys of its own."},
	"config.Provider.region": {text: "The region that it serves."},
	"config.Provider.ping_url": {
		text: "An http or https URL that clients time, to learn how far they are from the region.",
	},
	"config.Registry.callback_networks": {text: "The addresses or networks that a server's callback may go to."},

	"config.Gateway.host":          {required: true},
	"config.Gateway.domain":        {varies: true},
	"config.Gateway.websocket_url": {varies: true},

	"config.Custom.driver": {required: true},

	"config.Issuer.name":       {required: true},
	"config.Issuer.secret_env": {varies: true},
	"config.Issuer.algorithm":  {required: true, enum: []string{config.HS256, config.RS256, config.ES256}},

	"config.Webhook.url":        {required: true},
	"config.Webhook.secret_env": {required: true},
	"config.Webhook.events":     {enum: config.WebhookEvents()},

	"config.Auth.guests": {text: "Lets anyone get a player's token from POST /v1/guest."},
	"config.Shutdown.delay": {
		text: "How long it serves on after /readyz has turned. The default is 5s, or 0s on a loopback address.",
	},
	"config.Retention.history": {text: "How long ended collections, instances, containers and visits are kept."},
	"config.Retention.audit":   {text: "How long the audit log is kept."},
}
