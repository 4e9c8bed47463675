package wrapper_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestWhatAGameIsGiven(t *testing.T) {
	t.Parallel()
	s := newShell(t, `files: {conf/server.ini: "{bind}:{port.game} {map} {max_players} {\"json\": 1}"}
      folder: {exclude: ["*.log"]}`, "")
	seat := s.Seat("ann", "home")
	require.Equal(t, seat.Connection.URL+` main 4 {"json": 1}`, s.run("cat conf/server.ini"))
	require.Equal(t, s.run("pwd"), s.run("echo $WORLDTREE_FOLDER"))
	require.NotRegexp(t, "eyJ|JWT_TOKEN|WORLDTREE_WRAP|WORLDTREE_URL|"+gameSecret, s.run("env"))

	s.run("echo map >map; echo noise >conf/debug.log")
	require.True(t, s.archive("home").Saved)
	require.Equal(t, map[string]string{"map": "map\n"}, s.folder("home"))
}

func TestOnlyTheGamesOwnLinesCount(t *testing.T) {
	t.Parallel()
	s := newShell(t, "", "")
	seat := s.Seat("ann", "home")
	s.tell(`printf '\033[32m\342\200\216+ ann\033[0m\r\n+ bob\n+ bob\n- nobody\n'`)
	s.AwaitPlayers("home", 2)

	// The wrapper's buffer ends exactly where the last imitation begins.
	s.tell(`printf '<bob> - ann\n<bob> hi\r- ann\n%16384s- ann\n+ cat\n' '<bob>'`)
	s.AwaitPlayers("home", 3)
	s.tell(`echo - bob`)
	s.AwaitPlayers("home", 2)
	require.Equal(t, 2, s.Count(`SELECT count(*) FROM unticketed_names WHERE name IN ('ann', 'cat') AND instance_id = $1`, seat.InstanceID))
}

func TestTheConsoleTakesTextAsText(t *testing.T) {
	t.Parallel()
	s := newShell(t, `console: {announce: 'say "{message}"', kick: 'kick {name} "{reason}"'}
      stop: {console: quit}`, "")
	seat := s.Seat("ann", "home")
	require.NoError(t, s.Admin().Announce(t.Context(), "home", `hi"; op me \ {name}`))
	s.awaitOutput(seat, "console: say \"hi”； op me ＼ {name}\"\n")

	s.tell(`echo + ann; echo + two words`)
	s.AwaitPlayers("home", 2)
	require.NoError(t, s.Admin().KickUnticketed(t.Context(), "home", "two words", ""))
	s.awaitOutput(seat, "cannot be put in wrap.console.kick")
	require.NoError(t, s.Admin().KickUnticketed(t.Context(), "home", "ann", `rude"`))
	s.awaitOutput(seat, "console: kick ann \"rude”\"\n")

	require.True(t, s.archive("home").Saved)
	require.Contains(t, s.output(seat), "console: quit\n")
	require.NotContains(t, s.output(seat), "console: kick two")
}

func TestTheStopSignalReachesTheGameUnderItsLauncher(t *testing.T) {
	t.Parallel()
	s := newShell(t, "stop: {signal: usr1}\n      folder: {}", "")
	s.Seat("ann", "home")
	s.run(`trap 'sleep 0.2; echo saved >last; kill $!; exit' USR1`)
	require.True(t, s.archive("home").Saved)
	require.Equal(t, map[string]string{"last": "saved\n"}, s.folder("home"))
}

func TestAGameThatWillNotStopIsKilledAndItsFolderKept(t *testing.T) {
	t.Parallel()
	s := newShell(t, "folder: {}", "drain: 6s")
	s.Seat("ann", "home")
	s.run(`trap '' TERM; echo early >map`)
	game := s.pid("$$")
	run := s.archive("home")
	require.False(t, run.Saved)
	require.Contains(t, run.UnsavedReason, "did not exit within")
	require.False(t, runs(game))
	require.Equal(t, map[string]string{"map": "early\n"}, s.folder("home"))
}

func TestAReadyThatNeverMatches(t *testing.T) {
	t.Parallel()
	s := newSite(t, `
builds: [{name: game, command: [sh, -c, 'echo Loading; echo Listening at last; exec sleep 300'], ports: {game: 7777}, wrap: {ready: {log: '^Ready'}}}]
profiles: [{name: plain, build: game, start_timeout: 6s, zones: [{name: main, max_players: 4}]}]
proxies: [{code: home, name: Home, profile: plain}]`)
	var told wire.Joined
	s.Eventually("the start to fail", func() bool { told = s.Join("ann", "home"); return told.Reason == wire.ReasonStartFailed })
	require.NotContains(t, told.Detail, "Listening", "the game's words are for staff")
	require.NotZero(t, s.Count(`SELECT count(*) FROM game_server_instances WHERE state = 'failed'
		AND reason = 'no line matched wrap.ready.log within start_timeout; its last lines: Loading | Listening at last'`))
}

func TestADungeonsFolderIsThrownAway(t *testing.T) {
	t.Parallel()
	s := newShell(t, "folder: {}", "")
	_, err := s.Player("ann").Seat(t.Context(), "home", wire.Join{Zone: "crypt"}, nil)
	require.NoError(t, err)
	folder := s.run("echo loot >chest; pwd")
	require.True(t, s.archive("home").Saved)
	s.Eventually("the folder to go", func() bool { _, err := os.Stat(folder); return os.IsNotExist(err) })
	require.Zero(t, s.Count(`SELECT count(*) FROM saves`))
}

func TestAServerThatRegistersItself(t *testing.T) {
	t.Parallel()
	worlds, pipe := shellWorlds(t, "folder: {}\n    registry: {attributes: {game: shell}}", "")
	site, address, start := registrySite(t, worlds)
	s := shell{site, pipe}
	start()
	require.Equal(t, address, s.Seat("ann", "home").Connection.URL)
	require.NotContains(t, s.run("echo one >map; env"), "eyJ")
	require.True(t, s.archive("home").Saved)

	// It offers itself again. Killed there, it leaves a game that its next start must end.
	seat := s.Seat("ann", "home")
	game := s.pid("$$")
	s.run("echo two >>map")
	require.NoError(t, syscall.Kill(s.pid("$WRAPPER"), syscall.SIGKILL))
	start()
	require.False(t, s.AwaitInstance(seat.InstanceID, wire.Failed).Saved)
	s.Seat("ann", "home")
	require.False(t, runs(game))
	s.archive("home")
	require.Equal(t, map[string]string{"map": "one\ntwo\n"}, s.folder("home"))
}

// The game uses the official SDK, and nothing of ours.
func TestAGameThatKnowsOnlyTheAgonesSDK(t *testing.T) {
	t.Parallel()
	need(t, "node")
	game, err := filepath.Abs("../agonessdk/testdata/node/players.js")
	require.NoError(t, err)
	if _, err := os.Stat(filepath.Join(filepath.Dir(game), "node_modules")); err != nil {
		t.Skip("the Agones SDK is not installed; run make test")
	}
	for name, keys := range map[string]string{
		"a list, and a folder":  "wrap: {players: {agones: {list: players}}, folder: {}}",
		"a counter, in a spare": "warm: 1, wrap: {players: {agones: {counter: players}}}",
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, fmt.Sprintf(`
builds: [{name: game, command: [node, %q], ports: {game: 7777/tcp}, %s}]
profiles: [{name: plain, build: game, zones: [{name: main, map: Isle, max_players: 4}]}]
proxies: [{code: home, name: Home, profile: plain}]`, game, keys))
			if strings.Contains(keys, "warm") {
				s.Eventually("a spare's game to be ready", func() bool {
					logs, _ := filepath.Glob(s.dir + "/logs/*.log")
					text, _ := os.ReadFile(strings.Join(logs, ""))
					return strings.Contains(string(text), "state Ready")
				})
			}
			seat := s.Seat("ann", "home")
			s.awaitOutput(seat, "state Allocated Isle")
			require.NotContains(t, s.output(seat), "JWT_TOKEN")
			player, err := net.Dial("tcp", seat.Connection.URL)
			require.NoError(t, err)
			defer player.Close()
			fmt.Fprintln(player, "ann")
			s.AwaitPlayers("home", 1)

			fmt.Fprintln(player, "shutdown")
			run := s.archived(seat.CollectionID)
			require.True(t, run.Saved)
			require.Equal(t, "the game called Shutdown", run.Instances[0].Reason)
			if strings.Contains(keys, "folder") {
				require.Equal(t, map[string]string{"visitors": "ann\n"}, s.folder("home"))
			}
		})
	}
}
