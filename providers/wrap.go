package providers

import (
	"encoding/json"
	"strings"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// The variables that a provider sets for the wrapper, beside those that any game gets.
const (
	// KeyWrap holds the build, as JSON.
	KeyWrap = "WORLDTREE_WRAP"
	// KeyFolders is where the machine keeps worlds' folders between runs.
	KeyFolders = "WORLDTREE_FOLDERS"
	// KeyRecover holds how the container's last wrapper was killed. This one only uploads what that left.
	KeyRecover = "WORLDTREE_RECOVER"
	// KeyFolderCache is how many bytes those may take.
	KeyFolderCache = "WORLDTREE_FOLDER_CACHE"
)

// DefaultFolderCache stands in for KeyFolderCache.
const DefaultFolderCache = 20 << 30

// Wrap says how the wrapper runs a game that knows nothing of worldtree.
type Wrap struct {
	// API gives the game the local API, by which it says when it is ready and admits its players.
	API bool `json:"api,omitempty"`
	// HangTimeout is how long a game on the local API may make no call before it is ended. Default 3m.
	HangTimeout wire.Duration `json:"hang_timeout,omitempty"`
	// Ready says when players can connect. It has exactly one key. The default is agones for a game on that SDK,
	// query if players has one, or else the port that is called game or is the only one.
	Ready Readiness `json:"ready"`
	// Players says how they are counted.
	Players PlayerCount `json:"players,omitzero"`
	// Stop says how the game is asked to save and exit.
	Stop Stop `json:"stop,omitzero"`
	// Console has the commands that the game takes.
	Console Console `json:"console,omitzero"`
	// Files are written into the folder before each start, by path. They are not part of a snapshot.
	Files map[string]string `json:"files,omitempty"`
	// Folder, even if it is empty, has the folder kept.
	Folder *Folder `json:"folder,omitempty"`
}

// Readiness is a sign that a game takes players.
type Readiness struct {
	// Log is a pattern for a line of its output.
	Log string `json:"log,omitempty"`
	// Port names a port of the build that it opens.
	Port string `json:"port,omitempty"`
	// Query waits for an answer to the query under players.
	Query bool `json:"query,omitempty"`
	// Agones waits for the Agones SDK's Ready.
	Agones bool `json:"agones,omitempty"`
}

// PlayerCount is where the wrapper learns who plays: from the output, from a query or from the Agones SDK.
type PlayerCount struct {
	// Joined is a pattern for the line of output that a player's arrival prints. It has a group called name.
	Joined string `json:"joined,omitempty"`
	// Left is the same for a player who has gone, in whatever way.
	Left string `json:"left,omitempty"`
	// Renamed is for a game whose players can change their names. It has the groups name and to.
	Renamed string `json:"renamed,omitempty"`
	// Query asks the game as a server list would.
	Query *Query `json:"query,omitempty"`
	// Agones reads what the game keeps through the Agones SDK.
	Agones *AgonesPlayers `json:"agones,omitempty"`
}

// The protocols of a Query.
const (
	QueryA2S       = "a2s"
	QueryMinecraft = "minecraft"
	QueryRakNet    = "raknet"
)

// QueryProtocols lists them.
var QueryProtocols = []string{QueryA2S, QueryMinecraft, QueryRakNet}

// Query is a status protocol on a port of the build.
type Query struct {
	// Protocol is a2s or raknet, over UDP, or minecraft, over TCP.
	Protocol string `json:"protocol"`
	// Port names a port of the build. The default is its only one, or the one called game.
	Port string `json:"port"`
}

// AgonesPlayers names either a list of the players or a counter of them.
type AgonesPlayers struct {
	// List names a list whose values are the players.
	List string `json:"list,omitempty"`
	// Counter names a counter whose count is the number of players.
	Counter string `json:"counter,omitempty"`
}

// StopSignals are the signals that a Stop may name. The first is the default.
var StopSignals = []string{"TERM", "INT", "HUP", "QUIT", "USR1", "USR2"}

// Stop is either a signal or a console line.
type Stop struct {
	// Signal is sent to the game. The default is TERM, unless there is a console line.
	Signal string `json:"signal,omitempty"`
	// Console is a line that makes the game save and exit.
	Console string `json:"console,omitempty"`
}

// Console is a game's standard input or, with RCON, its remote console.
type Console struct {
	// Announce is the line that shows {message} to the players.
	Announce string `json:"announce,omitempty"`
	// Kick is the line that disconnects the player {name}. It may have {reason}.
	Kick string `json:"kick,omitempty"`
	// Settings has, by key, the line that gives the running game a setting's new {value}.
	Settings map[string]string `json:"settings,omitempty"`
	// RCON names a TCP port of the build. Give the game {rcon.password}, which is new at each start.
	RCON string `json:"rcon,omitempty"`
}

// Folder says how a game's folder is kept.
type Folder struct {
	// Exclude has patterns for what is left out. One without a slash matches a name at any depth, and one with a
	// slash a path from the folder's top. A directory that matches is left out whole; a trailing slash is allowed.
	Exclude []string `json:"exclude,omitempty"`
	// SnapshotEvery is the time between snapshots while the game runs. Default 5m; 0s takes none until it stops.
	SnapshotEvery wire.Duration `json:"snapshot_every"`
	// BeforeSnapshot has console lines that make the game save.
	BeforeSnapshot []string `json:"before_snapshot,omitempty"`
	// Saved is a pattern for the line of output that says that they have taken effect.
	Saved string `json:"saved,omitempty"`
	// AfterSnapshot has console lines that let the game write again. A game that has them is not paused.
	AfterSnapshot []string `json:"after_snapshot,omitempty"`
}

// UsesAgonesSDK reports whether the wrapper must serve the Agones SDK to the game.
func (b Build) UsesAgonesSDK() bool {
	return b.SDK == SDKAgones || b.Wrap != nil && (b.Wrap.Ready.Agones || b.Wrap.Players.Agones != nil)
}

// Wrapped returns the build that a provider runs: for one with Wrap, the wrapper, which finds the rest in KeyWrap.
func (b Build) Wrapped() Build {
	if b.Wrap == nil {
		return b
	}
	game := Build{
		Name: b.Name, Command: b.Command, Dir: b.Dir, Env: b.Env, Ports: b.Ports,
		SDK: b.SDK, Health: b.Health, Wrap: b.Wrap, Agones: b.firstValuesOnly(),
	}
	text, _ := json.Marshal(game) // plain values cannot fail
	b.Command, b.Dir, b.Env, b.Wrap = []string{"worldtree", "wrap"}, "", map[string]string{KeyWrap: string(text)}, nil
	return b
}

// PortVariable names the variable that holds a port's number.
func PortVariable(name string) string {
	return "PORT_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}
