package wrapper_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/cli/starter"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// stock returns what `worldtree init --game` writes.
func stock(t *testing.T, game string) string {
	worlds, err := starter.Game{Name: game, Stock: game}.Worlds()
	require.NoError(t, err)
	return string(worlds)
}

func written(t *testing.T, dir, name, text string) string {
	require.NoError(t, os.WriteFile(dir+"/"+name, []byte(text), 0o600))
	return dir + "/" + name
}

// minetestClient has no window, and calls no other host.
func minetestClient(t *testing.T, host, port, name string) []string {
	settings := written(t, t.TempDir(), "client.conf", `video_driver = null
enable_sound = false
enable_shaders = false
fps_max = 5
viewing_range = 20
enable_remote_media_server = false
update_information_url =
update_last_checked = disabled
serverlist_url =
contentdb_url =
`)
	return []string{"/usr/games/minetest", "--config", settings, "--logfile", "", "--info", "--go",
		"--address", host, "--port", port, "--name", name, "--password", "x"}
}

// openTTDClient has no window, and founds a company. Its limits leave no room for a thread: in OpenTTD 13, one that
// resolves the address before its parent has noted its start leaves the client waiting for ever.
func openTTDClient(t *testing.T, address, name string) []string {
	dir := t.TempDir()
	written(t, dir, "private.cfg", "[version]\nini_version = 2\n[network]\nclient_name = "+name+"\n")
	settings := written(t, dir, "openttd.cfg", "[version]\nini_version = 2\n[network]\nuse_relay_service = never\n")
	return []string{"prlimit", "--stack=4000000000", "--as=3000000000", "/usr/games/openttd", "-c", settings, "-x", "-d", "net=3",
		"-v", "null:ticks=2000000000", "-s", "null", "-m", "null", "-n", address}
}

func (s *site) enterMinetest(proxy, name string) (wire.Joined, *exec.Cmd) {
	s.t.Helper()
	seat := s.Seat(name, proxy)
	player := spawn(s.t, nil, minetestClient(s.t, seat.Connection.Host, strconv.Itoa(seat.Connection.Ports["game"]), name)...)
	s.AwaitPlayers(proxy, 1)
	return seat, player
}

func (s *site) leaveMinetest(proxy string, player *exec.Cmd) {
	s.t.Helper()
	// Until it has loaded the game, the client ends without a word to the server.
	s.Eventually("the client to be in the game", func() bool { return strings.Contains(outputOf(player), "Client::afterContentReceived() done") })
	// Its signal handler writes to the log, and hangs if it has interrupted the thread that holds the log's lock.
	require.NoError(s.t, syscall.Kill(threadOf(s.t, player, "MinimapUpdate"), syscall.SIGTERM))
	// On a busy machine it often ends before it has told the server, which then drops it after a timeout of its own.
	const dropsAfter = 30 * time.Second
	s.Within(dropsAfter+worldtest.Timeout, "the player to have left", func() bool { return s.Proxy(proxy).Players == 0 })
}

// threadOf returns the id of a thread. A signal that is sent to that id is handled by that thread.
func threadOf(t *testing.T, cmd *exec.Cmd, name string) int {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/comm", cmd.Process.Pid))
	at := slices.IndexFunc(paths, func(path string) bool {
		text, _ := os.ReadFile(path)
		return string(text) == name+"\n"
	})
	require.GreaterOrEqual(t, at, 0, "no thread is named %s", name)
	id, err := strconv.Atoi(filepath.Base(filepath.Dir(paths[at])))
	require.NoError(t, err)
	return id
}

func TestMinetestSleepsWakesAndKeepsItsWorld(t *testing.T) {
	need(t, "/usr/lib/minetest/minetestserver")
	s := hostsSite(t, stock(t, "minetest"), "minetest")
	east, west := s.host("east"), s.host("west")
	made, err := s.Player("guest").CreateProxy(t.Context(), wire.NewProxy{Name: "Mine", Profile: "minetest"})
	require.NoError(t, err)
	world := made.Code
	players := func(proxy string) string {
		return query(t, s.folder(proxy), "world/players.sqlite", "SELECT group_concat(name) FROM (SELECT name FROM player ORDER BY name)")
	}
	seed := func(proxy string) string {
		_, rest, found := strings.Cut(s.folder(proxy)["world/map_meta.txt"], "\nseed = ")
		require.True(t, found)
		return strings.Fields(rest)[0]
	}

	seat, ann := s.enterMinetest(world, "ann")
	s.Advance(10 * time.Minute) // past seat_hold and idle
	s.Advance(10 * time.Minute)
	require.Equal(t, wire.Running, s.Proxy(world).State)
	s.leaveMinetest(world, ann)
	s.Settle()
	s.Advance(10 * time.Minute)
	first := s.archived(seat.CollectionID)
	require.Equal(t, "idle", first.Reason)
	require.True(t, first.Saved)
	require.Equal(t, "ann", players(world))
	map1 := seed(world)

	// The game itself proves what it was given, by writing it back with a further player.
	visit := func(proxy, name, folderOn string) wire.Collection {
		seat, _ := s.enterMinetest(proxy, name)
		require.Contains(t, s.output(seat), "World at ["+folderOn)
		run := s.archive(proxy)
		require.True(t, run.Saved, run.UnsavedReason)
		require.Equal(t, map1, seed(proxy))
		return run
	}
	require.NoError(t, os.RemoveAll(east+"/folders"))
	visit(world, "bob", east)
	require.Equal(t, "ann,bob", players(world))
	s.runOn("minetest", "west")
	visit(world, "cat", west)
	require.Equal(t, "ann,bob,cat", players(world))

	_, err = s.Admin().Restore(t.Context(), world, first.ID)
	require.NoError(t, err)
	var export bytes.Buffer
	require.NoError(t, s.Admin().Export(t.Context(), world, &export))
	_, err = s.Admin().Import(t.Context(), &export, client.ImportOptions{Code: "copy"})
	require.NoError(t, err)
	require.Equal(t, s.folder(world), s.folder("copy"))
	visit(world, "dan", west)
	require.Equal(t, "ann,dan", players(world))
	visit("copy", "eve", west)
	require.Equal(t, "ann,eve", players("copy"))
}

func TestOpenTTDKeepsItsCompany(t *testing.T) {
	need(t, "/usr/games/openttd")
	// Its console lists the companies when it is asked for a snapshot.
	worlds := strings.NewReplacer("snapshot_every: 5m", "snapshot_every: 1s", "before_snapshot: [", "before_snapshot: [companies, ").Replace(stock(t, "openttd"))
	s := newSite(t, worlds)
	seat := s.Seat("ann", "openttd")
	s.awaitOutput(seat, "Map successfully saved")
	require.NotContains(t, s.output(seat), "Company Name", "a new map has none")
	ann := spawn(t, nil, openTTDClient(t, seat.Connection.URL, "ann")...)
	s.AwaitPlayers("openttd", 1)
	var company string
	s.Eventually("a company", func() bool {
		company = regexp.MustCompile(`#:1\(.*Year Founded: \d+`).FindString(s.output(seat))
		return company != ""
	})
	require.NoError(t, s.Admin().Announce(t.Context(), "openttd", "*** ann has left the game (leaving)"))
	s.awaitOutput(seat, "server: *** ann has left")
	require.Equal(t, 1, s.Proxy("openttd").Players)
	kill(ann)
	s.AwaitPlayers("openttd", 0)
	require.True(t, s.archive("openttd").Saved)

	require.NoError(t, os.RemoveAll(s.dir+"/folders"))
	s.awaitOutput(s.Seat("bob", "openttd"), company)
}

func TestCheckGameShowsWhatMatched(t *testing.T) {
	need(t, "/usr/games/openttd")
	check := func(worlds string, args ...string) (string, error) {
		cmd := spawn(t, nil, append([]string{"worldtree", "check-game", "-f", written(t, t.TempDir(), "worlds.yaml", worlds)}, args...)...)
		err := cmd.Wait()
		return outputOf(cmd), err
	}
	shown, err := check(stock(t, "openttd"), "--timeout", "1s", "--client", strings.Join(openTTDClient(t, "{host}:{port}", "ann"), " "))
	require.NoError(t, err, shown)
	require.Contains(t, shown, "players.joined matched: *** ann has joined the game (Client #2)")
	require.Contains(t, shown, "All 6 steps passed.")

	shown, err = check(strings.Replace(stock(t, "openttd"), "Game (still )?paused", "Game halted", 1), "--start-timeout", "3s")
	require.Error(t, err)
	require.Contains(t, shown, "no line matched wrap.ready.log within 3s")
	require.Contains(t, shown, fmt.Sprintf("%-8s stop: it needs ready to pass", "not run"))
}

// The default ready is the port, which Minetest opens for UDP.
func TestReadyByPort(t *testing.T) {
	need(t, "/usr/lib/minetest/minetestserver")
	lines := strings.Split(stock(t, "minetest"), "\n")
	for i, line := range lines {
		if strings.Contains(line, "ready: {log") {
			lines[i] = "      ready: {port: game}"
		}
	}
	require.Contains(t, lines, "      ready: {port: game}")
	newSite(t, strings.Join(lines, "\n")).enterMinetest("minetest", "ann")
}
