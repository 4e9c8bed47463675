package starter_test

import (
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/cli/starter"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/providers"
)

func stockBuild(t *testing.T, stock string, command ...string) providers.Build {
	text, err := starter.Game{Name: "x", Stock: stock, Command: command}.Worlds()
	require.NoError(t, err)
	w, err := config.ParseWorlds("worlds.yaml", text)
	require.NoError(t, err)
	require.NoError(t, w.CheckReferences(nil, nil))
	require.Empty(t, w.Warnings)
	return w.Builds[0]
}

// matches names each of a build's patterns that matches a line, with its named groups.
func matches(w *providers.Wrap, line string) string {
	var found []string
	for key, pattern := range map[string]string{
		"ready": w.Ready.Log, "saved": w.Folder.Saved,
		"joined": w.Players.Joined, "left": w.Players.Left, "renamed": w.Players.Renamed,
	} {
		re := regexp.MustCompile(pattern)
		groups := re.FindStringSubmatch(line)
		if pattern == "" || groups == nil {
			continue
		}
		for i, name := range re.SubexpNames() {
			if name != "" {
				key += "|" + groups[i]
			}
		}
		found = append(found, key)
	}
	return strings.Join(found, " and ")
}

// The lines are what Minetest 5.6.1 printed.
func TestMinetestPatterns(t *testing.T) {
	wrap := stockBuild(t, "minetest").Wrap
	const stamp = "2026-12-26 10:49:49: "
	for line, want := range map[string]string{
		`ACTION[Main]: Server for gameid="minetest" listening on 127.0.0.1:7612.`: "ready",
		"ACTION[Server]: olga-2 [127.0.0.1] joins game. List of players: olga-2":  "joined|olga-2",
		"ACTION[Server]: ann leaves game. List of players: olga-2 ":               "left|ann",
		"ACTION[Server]: olga-2 times out. List of players: ":                     "left|olga-2",
		"ACTION[Server]: CHAT: <ann> ann leaves game. List of players: ":          "",

		"ACTION[Server]: CHAT: <ann> " + stamp + "ACTION[Server]: bob [127.0.0.1] joins game. List of players: bob": "",
	} {
		require.Equal(t, want, matches(wrap, stamp+line), line)
	}
}

// The lines are what OpenTTD 13.0 printed, without the direction mark that the wrapper removes.
func TestOpenTTDPatterns(t *testing.T) {
	wrap := stockBuild(t, "openttd").Wrap
	for line, want := range map[string]string{
		"dbg: [net] Listening on 127.0.0.1:7611 (IPv4)":         "",
		"*** Game paused (number of players)":                   "ready",
		"Map successfully saved to 'autosave/exit.sav'.":        "saved",
		"*** ann lee #1 has joined the game (Client #3)":        "joined|ann lee #1",
		"*** ann has left the game (connection lost)":           "left|ann",
		"*** zoë has left the game (general timeout)":           "left|zoë",
		"*** yz0123456789 was kicked. Reason: (be nice)":        "left|yz0123456789",
		"[All] server: *** bob has joined the game (Client #9)": "",
		"[All] server: ann has left the game (leaving)":         "",

		// Names that imitate a line.
		"*** x has left the game (y has joined the game (Client #3)":       "joined|x has left the game (y",
		"*** x has left the game (y has started a new company (#2)":        "",
		"*** x has left the game (y has changed their name to z)":          "renamed|x has left the game (y|z)",
		"*** z) has changed their name to b has left the game (c)":         "renamed|z)|b has left the game (c)",
		"*** b has left the game (c) has left the game (kicked by server)": "left|b has left the game (c)",
	} {
		require.Equal(t, want, matches(wrap, line), line)
	}
}

// OpenTTD itself starts a new game when it cannot load one, and saves that in the same place.
func TestOpenTTDKeepsADamagedSave(t *testing.T) {
	program, packages := starter.Game{Stock: "openttd"}.Program()
	if _, err := exec.LookPath(program); err != nil {
		t.Skip("needs " + packages)
	}
	folder, b := t.TempDir(), stockBuild(t, "openttd")
	values := map[string]string{"folder": folder, "bind": "127.0.0.1", "port.game": "0", "max_players": "1"}
	files := map[string]string{"save/autosave/exit.sav": "OTTX"}
	maps.Copy(files, b.Wrap.Files)
	require.NoError(t, os.MkdirAll(filepath.Join(folder, "save/autosave"), 0o700))
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(providers.Fill(text, values)), 0o600))
	}
	for i, arg := range b.Command {
		b.Command[i] = providers.Fill(arg, values)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	out, err := exec.CommandContext(ctx, b.Command[0], b.Command[1:]...).CombinedOutput()
	require.ErrorContains(t, err, "exit status 1")
	require.Contains(t, string(out), "exit.sav cannot be loaded")
}

func TestAgonesGame(t *testing.T) {
	b := stockBuild(t, "agones", "./server", "{sdk.http_port}")
	require.Equal(t, []string{"./server", "{sdk.http_port}"}, b.Command)
	require.True(t, b.Wrap.Ready.Agones)
}
