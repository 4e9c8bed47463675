package config

import "github.com/worldtree/worldtree/internal/world"

// Limits bound what one player or one address can use, and what one replica holds at once.
type Limits struct {
	// ProxiesPerPlayer is how many proxies that have not ended a player may own. Default 10.
	ProxiesPerPlayer int `json:"proxies_per_player"`
	// AwakePerOwner is how many of one player's proxies may be awake at once. By default all may.
	AwakePerOwner int `json:"awake_per_owner,omitempty"`
	// StoredPerOwner is how much one player's proxies may store before they no longer wake. By
	// default there is no limit.
	StoredPerOwner Size `json:"stored_per_owner,omitempty"`
	// CharactersPerPlayer is how many characters a player may have in each realm. Default 10.
	CharactersPerPlayer int `json:"characters_per_player"`
	// MessagesPerSecond is how many messages one instance or service may publish. Default 200.
	MessagesPerSecond int `json:"messages_per_second"`
	// GuestsPerMinute is how many guests one address may sign in. Default 2000.
	GuestsPerMinute int `json:"guests_per_minute"`
	// CreatesPerMinute is how many proxies, and characters, the players behind one address may create. Default 600.
	CreatesPerMinute int `json:"creates_per_minute"`
	// GuessesPerMinute is how many wrong passwords one player may try on one proxy. Default 10.
	GuessesPerMinute int `json:"guesses_per_minute"`
	// AddressGuessesPerMinute is how many wrong passwords the players behind one address share,
	// after the address's first on each proxy. Default 600.
	AddressGuessesPerMinute int `json:"address_guesses_per_minute"`

	// WakesPerPlayer is how many zones and dungeons one player may queue for, and so start, on all replicas.
	// Each counts for its profile's seat_hold and idle, up to 15 minutes. Default 12.
	WakesPerPlayer int `json:"wakes_per_player"`
	// WakesPerAddress is the same for the players behind one address. Default 400.
	WakesPerAddress int `json:"wakes_per_address"`
	// WorldsPerPlayer is how many proxies one player may join, and so keep awake, in that time. Default 24.
	WorldsPerPlayer int `json:"worlds_per_player"`
	// WorldsPerAddress is the same for the players behind one address. Default 1000.
	WorldsPerAddress int `json:"worlds_per_address"`
	// CreatesPerDay is how many proxies one player may create in 24 hours, ended or not. Default 200.
	CreatesPerDay int `json:"creates_per_day"`
	// AddressCreatesPerDay is the same for the players behind one address. Default 10000.
	AddressCreatesPerDay int `json:"address_creates_per_day"`
	// ExemptNetworks are the addresses to which wakes_per_address, worlds_per_address, address_creates_per_day
	// and sockets_per_address do not apply. The default is loopback and the private networks.
	ExemptNetworks []Network `json:"exempt_networks"`

	// CallsPerPlayer is how many calls one player may have under way, waiting ones included. Default 128.
	CallsPerPlayer int `json:"calls_per_player"`
	// SocketsPerPlayer is how many event sockets one player may have. Default 64.
	SocketsPerPlayer int `json:"sockets_per_player"`
	// SocketsPerAddress is how many event sockets the callers behind one address may have, staff apart. Default 5000.
	SocketsPerAddress int `json:"sockets_per_address"`
	// IdleConnections is how many connections may stay open between calls. Default 20000.
	IdleConnections int `json:"idle_connections"`

	// The rest are counted separately for each kind of caller: anonymous, players, staff and machines.

	// Calls is how many reads, how many writes and how many page loads may be under way. Default 1024.
	Calls int `json:"calls"`
	// Joins is how many joins and quick plays may be under way, apart from those that wait. Default 8192.
	Joins int `json:"joins"`
	// WaitingCalls is how many joins, quick plays and archives may wait. Default 20000.
	WaitingCalls int `json:"waiting_calls"`
	// EventSockets is how many event sockets may be open. Default 20000.
	EventSockets int `json:"event_sockets"`
	// Links is how many links of games and hosts may be open. Default 10000.
	Links int `json:"links"`
	// Transfers is how many large saves, exports and imports may run or wait for their turn. Default 1024.
	Transfers int `json:"transfers"`
}

func defaultLimits() Limits {
	return Limits{
		ProxiesPerPlayer:        10,
		CharactersPerPlayer:     10,
		MessagesPerSecond:       200,
		GuestsPerMinute:         2000,
		CreatesPerMinute:        600,
		GuessesPerMinute:        10,
		AddressGuessesPerMinute: 600,
		WakesPerPlayer:          12,
		WakesPerAddress:         400,
		WorldsPerPlayer:         24,
		WorldsPerAddress:        1000,
		CreatesPerDay:           200,
		AddressCreatesPerDay:    10_000,
		ExemptNetworks:          privateNetworks(),
		CallsPerPlayer:          128,
		SocketsPerPlayer:        64,
		SocketsPerAddress:       5000,
		IdleConnections:         20_000,
		Calls:                   1024,
		Joins:                   8192,
		WaitingCalls:            20_000,
		EventSockets:            20_000,
		Links:                   10_000,
		Transfers:               1024,
	}
}

func (l Limits) check(r *report) {
	const most = 1_000_000_000
	r.between("limits.proxies_per_player", l.ProxiesPerPlayer, 1, most)
	if r.given("limits.awake_per_owner") {
		r.between("limits.awake_per_owner", l.AwakePerOwner, 1, most)
	}
	r.between("limits.characters_per_player", l.CharactersPerPlayer, 1, world.MaxPage)
	r.between("limits.messages_per_second", l.MessagesPerSecond, 1, most)
	r.between("limits.guests_per_minute", l.GuestsPerMinute, 1, most)
	r.between("limits.creates_per_minute", l.CreatesPerMinute, 1, most)
	r.between("limits.guesses_per_minute", l.GuessesPerMinute, 1, most)
	r.between("limits.address_guesses_per_minute", l.AddressGuessesPerMinute, 1, most)
	r.between("limits.wakes_per_player", l.WakesPerPlayer, 1, most)
	r.between("limits.wakes_per_address", l.WakesPerAddress, 1, most)
	r.between("limits.worlds_per_player", l.WorldsPerPlayer, 1, most)
	r.between("limits.worlds_per_address", l.WorldsPerAddress, 1, most)
	r.between("limits.creates_per_day", l.CreatesPerDay, 1, most)
	r.between("limits.address_creates_per_day", l.AddressCreatesPerDay, 1, most)
	r.between("limits.sockets_per_address", l.SocketsPerAddress, 1, most)
	r.between("limits.calls_per_player", l.CallsPerPlayer, 1, most)
	r.between("limits.sockets_per_player", l.SocketsPerPlayer, 1, most)
	r.between("limits.idle_connections", l.IdleConnections, 1, most)
	r.between("limits.calls", l.Calls, 1, most)
	r.between("limits.joins", l.Joins, 1, most)
	r.between("limits.waiting_calls", l.WaitingCalls, 1, most)
	r.between("limits.event_sockets", l.EventSockets, 1, most)
	r.between("limits.links", l.Links, 1, most)
	r.between("limits.transfers", l.Transfers, 1, most)
}
