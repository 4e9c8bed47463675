//go:build unix

package upgrade_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/sdk/go/client"
)

const devWorlds = `
builds:
  - {name: demo, command: [worldtree, demo], ports: {game: 7777/tcp}, url: "ws://{host}:{port.game}"}
  - {name: pooled, command: [worldtree, demo], ports: {game: 7777/tcp}, url: "ws://{host}:{port.game}",
     sdk: agones, warm: 1}
profiles:
  - {name: sandbox, build: demo, idle: 1h, zones: [{name: commons, map: Meadow, max_players: 4}]}
  - {name: arena, build: pooled, idle: 1h, zones: [{name: commons, map: Meadow, max_players: 4}]}
proxies:
  - {code: meadow, name: Meadow, profile: sandbox}
  - {code: vault, name: Vault, profile: sandbox}
  - {code: arena, name: Arena, profile: arena}
`

func TestDevKeepsItsDataAndGames(t *testing.T) { fromEachRelease(t, upgradeDev) }

func upgradeDev(t *testing.T, old, present string) {
	stores.NeedPostgresProgram(t)
	data, address := devFolder(t), freeAddress(t)
	runner := runnerFolder(filepath.Join(data, "run"))
	runner.killGamesAtEnd(t)
	args := []string{"dev", "--data", data, "-f", writeFile(t, "worlds.yaml", devWorlds)}
	dev := startManager(t, address, nil, old, args...)
	token := start(t, nil, old, "token", "--data", data, "--role", "admin", "--sub", "me").exit(t)
	s := newSite(t, dev.url, token, runner)

	// The vault has two archived runs, each with its own binary save. The meadow is being played.
	var runs [2]visit
	for n := range runs {
		runs[n] = s.enter("vault")
		s.play(runs[n], n+1)
		s.putTerrain(runs[n], terrain(n))
		s.archive(runs[n])
	}
	oldExport := s.export("vault")
	meadow := s.enter("meadow")
	s.play(meadow, 1)
	var spare record
	until(t, "a spare", func() bool {
		for _, r := range runner.records() {
			if r.Spare != nil {
				spare = r
			}
		}
		return spare.Process.Alive()
	})

	dev.Kill()
	dev = startManager(t, address, nil, present, args...)

	t.Log("the games go on")
	s.play(meadow, 2)
	s.requireKept(meadow)
	arena := s.enter("arena")
	require.Equal(t, spare.Process, arena.container.Process, "the old spare is the one that is claimed")
	s.stop(arena)

	t.Log("the old runs are whole")
	history, err := client.Collect(s.admin.History(s.ctx(), "vault"), 0)
	require.NoError(t, err)
	require.Len(t, history, len(runs))
	for _, collection := range history {
		require.True(t, collection.Saved && collection.Restorable, "%+v", collection)
	}
	s.requireTerrain("vault", terrain(1))
	exportOfOldSaves := s.export("vault")
	s.restore(runs[0])
	s.requireTerrain("vault", terrain(0))

	t.Log("an old binary save is replaced")
	vault := s.enter("vault")
	s.requirePlayed(vault, 1)
	s.putTerrain(vault, terrain(2))
	s.archive(vault)
	s.requireTerrain("vault", terrain(2))
	s.restore(runs[1])
	s.requireTerrain("vault", terrain(1))
	s.restore(vault)

	t.Log("exports go both ways")
	s.importAs("copy", oldExport)
	s.requireTerrain("copy", terrain(1))
	s.requirePlayed(s.enter("copy"), 2)
	other := newInstallation(t)
	back := newSite(t, other.serve(t, old).url, other.token(t, old, "admin", "me"), "")
	back.apply(devWorlds)
	back.importAs("untouched", exportOfOldSaves)
	back.requireTerrain("untouched", terrain(1))
	back.importAs("replaced", s.export("vault"))
	back.requireTerrain("replaced", terrain(2))

	t.Log("the old game saves and stops")
	s.play(meadow, 3)
	s.stop(meadow)
	s.requirePlayed(s.enter("meadow"), 3)

	t.Log("the old bytes go with the last run that needs them")
	db := devDatabase(t, data)
	oldBytes := func() (n int) {
		// A download keeps its blob for some minutes, which this skips.
		_, err := db.Exec(s.ctx(), "UPDATE blobs SET held_until = 'epoch'")
		require.NoError(t, err)
		require.NoError(t, db.QueryRow(s.ctx(), "SELECT coalesce(sum(length(data)), 0) FROM blob_chunks").Scan(&n))
		return n
	}
	require.Equal(t, len(runs)*terrainSize, oldBytes())
	for range config.Default().Saves.KeepCollections {
		s.archive(s.enter("vault"))
	}
	until(t, "the old bytes to be collected", func() bool { return oldBytes() == 0 })
	s.requireTerrain("vault", terrain(2))
	s.requireTerrain("copy", terrain(1))

	require.NoError(t, dev.Stop())
	require.Contains(t, dev.log(), "Every world is archived.")
	require.Empty(t, runner.records())
}

// terrainSize takes several rows or chunks to store.
const terrainSize = 3<<20 + 17

// terrain is the nth content of the binary save.
func terrain(n int) []byte {
	content := make([]byte, terrainSize)
	_, _ = rand.NewChaCha8([32]byte{byte(n)}).Read(content)
	return content
}

// devFolder makes a data folder. Every dev has the same ports for its games, so this one is told
// that it has got far into them, where no other test's does.
func devFolder(t *testing.T) string {
	data := stores.Folder(t)
	ports := filepath.Join(data, "run", "ports")
	require.NoError(t, os.MkdirAll(ports, 0o700))
	last := fmt.Append(nil, 7800+rand.IntN(150))
	require.NoError(t, os.WriteFile(filepath.Join(ports, "last-of-7500-7999"), last, 0o600))
	return data
}

func devDatabase(t *testing.T, data string) *pgx.Conn {
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(data, "postgres", name))
		require.NoError(t, err)
		return strings.TrimSpace(string(text))
	}
	url := fmt.Sprintf("postgres://worldtree:%s@127.0.0.1:%s/postgres?sslmode=disable", read("password"), read("port"))
	db, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close(t.Context()) })
	return db
}
