package saves_test

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/cli"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestABinarySaveIsWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain, worldtest.Config(func(c *config.Config) { c.Saves.MaxSize = 1 << 20 }))
	g, _ := w.Wake("ada", "home")
	require.Equal(t, 404, w.Do("GET", worldtest.TerrainPath, g.Assignment.Token, nil).Status)
	require.Equal(t, 200, w.PutTerrain(g, 0, worldtest.Terrain("a")).Status)
	require.Equal(t, wire.Conflict, w.PutTerrain(g, 0, []byte("b")).Problem().Code)
	require.Equal(t, wire.Invalid, w.PutTerrain(g, 1, worldtest.Terrain("b"), wire.HeaderSHA256, strings.Repeat("0", 64)).Problem().Code)

	chunked := func(body io.Reader) (int, error) {
		r, err := http.NewRequestWithContext(t.Context(), "PUT", w.URL+worldtest.TerrainPath+"?revision=1", body)
		require.NoError(t, err)
		r.Header.Set("Authorization", "Bearer "+g.Assignment.Token)
		resp, err := http.DefaultClient.Do(r)
		if err != nil {
			return 0, err
		}
		return resp.StatusCode, resp.Body.Close()
	}
	status, err := chunked(io.MultiReader(bytes.NewReader(make([]byte, 1<<20+1))))
	require.NoError(t, err)
	require.Equal(t, 413, status)
	broken, _ := io.Pipe()
	require.NoError(t, broken.Close())
	_, err = chunked(io.MultiReader(bytes.NewReader(worldtest.Terrain("c")), broken))
	require.Error(t, err)
	w.Eventually("the broken uploads to be collected", func() bool { return w.Count("SELECT count(*) FROM blobs") == 1 })

	got := w.Do("GET", worldtest.TerrainPath, g.Assignment.Token, nil)
	require.True(t, bytes.Equal(worldtest.Terrain("a"), got.Body))
	require.Equal(t, "1", got.Header.Get(wire.HeaderRevision))
	var loaded wire.Loaded
	g.Load("world", "terrain").Into(&loaded)
	require.Equal(t, []any{"null", int64(600_000), got.Header.Get(wire.HeaderSHA256)}, []any{string(loaded.Data), loaded.Size, loaded.SHA256})

	g.Save("world", "terrain", 1, "[1]").Is("saved")
	require.Equal(t, "[1]", w.ReadSave("home", "world/terrain/content"))
	w.Clock.Advance(4 * time.Minute)
	w.Eventually("the replaced save to be collected", func() bool { return w.Count("SELECT count(*) FROM chunks") == 0 })
}

func TestTheSDKStreamsFiles(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain)
	w.Join("ada", "home")
	s, err := game.Connect(t.Context(), w.NextGame().Assignment, game.Options{})
	require.NoError(t, err)
	defer s.Close()
	from, to := filepath.Join(t.TempDir(), "from"), filepath.Join(t.TempDir(), "to")
	require.NoError(t, os.WriteFile(from, worldtest.Terrain("a"), 0o600))
	_, err = s.SaveFile(t.Context(), "zone", "a/b.dat", 0, from)
	require.NoError(t, err)
	_, err = s.SaveFile(t.Context(), "zone", "a/b.dat", 0, from)
	require.ErrorIs(t, err, game.ErrConflict)
	revision, err := s.LoadFile(t.Context(), "zone", "a/b.dat", to)
	require.NoError(t, err)
	got, err := os.ReadFile(to)
	require.NoError(t, err)
	require.True(t, revision == 1 && bytes.Equal(worldtest.Terrain("a"), got))
}

func TestARestoreGoesBackAndCanBeUndone(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain, worldtest.Config(func(c *config.Config) { c.Saves.KeepCollections = 2 }))
	first := w.PlayOnce("1", func(g *worldtest.Game, _ wire.Admitted) { w.PutTerrain(g, 0, worldtest.Terrain("a")) })
	var over *worldtest.Game
	second := w.PlayOnce("2", func(g *worldtest.Game, _ wire.Admitted) {
		over = g
		w.PutTerrain(g, 1, worldtest.Terrain("b"))
		g.Save("world", "later", 0, "true").Is("saved")
		_, err := w.Admin().Restore(t.Context(), "home", first)
		require.Equal(t, wire.Conflict, client.CodeOf(err))
	})
	require.Equal(t, 410, w.PutTerrain(over, 2, []byte("late")).Status)
	_, err := w.Admin().Restore(t.Context(), "other", first)
	require.Equal(t, wire.NotFound, client.CodeOf(err))

	restore := func(id, seed string) string {
		done, err := w.Admin().Restore(t.Context(), "home", id)
		require.NoError(t, err)
		require.True(t, w.ReadSave("home", "world/terrain/content") == string(worldtest.Terrain(seed)))
		return done.UndoCollectionID
	}
	require.Equal(t, second, restore(first, "a"))
	require.JSONEq(t, `{"revision":0,"data":null}`, w.ReadSave("home", "world/later"))
	redo := restore(second, "b")
	require.JSONEq(t, `{"revision":2,"data":true}`, w.ReadSave("home", "world/later"))
	restore(redo, "a")
	require.Equal(t, 2, w.Count("SELECT count(*) FROM blobs"))

	w.PlayOnce("3", func(g *worldtest.Game, ada wire.Admitted) {
		require.Equal(t, "1", string(ada.Data))
		require.EqualValues(t, 3, g.Save("world", "later", 0, "false").Is("saved").Revision)
	})
	w.Eventually("the first collection to be pruned", func() bool { all := w.History("home"); return !all[len(all)-1].Restorable })
	_, err = w.Admin().Restore(t.Context(), "home", first)
	require.ErrorContains(t, err, "pruned")
	restore(second, "b")
}

func TestAWorldMovesBetweenInstallations(t *testing.T) {
	t.Parallel()
	w, there := worldtest.New(t, worldtest.Plain), worldtest.New(t, worldtest.Plain)
	long := `"` + strings.Repeat("é", 200_000) + `"`
	w.PlayOnce("7", func(g *worldtest.Game, _ wire.Admitted) {
		w.PutTerrain(g, 0, worldtest.Terrain("a"))
		g.Save("zone", "main", 0, long).Is("saved")
	})
	_, err := w.Admin().UpdateProxy(t.Context(), "home", wire.ProxyPatch{Password: new("swordfish"), AllowList: new(true)})
	require.NoError(t, err)
	_, err = w.DB.Exec(t.Context(), "INSERT INTO access_rules VALUES ($1, 'ban', 'eve', 'cheats', now())", w.Proxy("home").ID)
	require.NoError(t, err)
	run := func(at *worldtest.World, code int, args ...string) string {
		var out bytes.Buffer
		require.Equal(t, code, cli.Run(t.Context(), append(args, "--url", at.URL, "--token", at.Token(auth.Admin, "admin")), nil, io.Discard, &out), out.String())
		return out.String()
	}
	path := filepath.Join(t.TempDir(), "home.tar")
	run(w, 0, "proxies", "export", "home", "-o", path)
	require.Contains(t, run(there, 1, "proxies", "import", path), "--code")
	require.Contains(t, run(there, 1, "proxies", "import", path, "--profile", "none"), "--profile")

	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	for cause, files := range map[string][][]byte{
		"not a worldtree export": {nil, []byte("hello")},
		"truncated":              {whole[:len(whole)/2], whole[:len(whole)-2048]},
		"checksum":               {bytes.Replace(whole, []byte("\xffa"), []byte("\xffb"), 1), bytes.Replace(whole, []byte("cheats"), []byte("smiles"), 1)},
		"password_hash":          {bytes.Replace(whole, []byte("argon2id"), []byte("argon2xx"), 1)},
	} {
		for _, file := range files {
			_, err := there.Admin().Import(t.Context(), bytes.NewReader(file), client.ImportOptions{Code: "moved"})
			require.ErrorContains(t, err, cause)
		}
	}
	require.Zero(t, there.Count("SELECT (SELECT count(*) FROM saves) + (SELECT count(*) FROM blobs)"))

	run(there, 0, "proxies", "import", path, "--code", "moved")
	require.True(t, there.Proxy("moved").HasPassword && there.Proxy("moved").AllowList)
	require.Equal(t, 1, there.Count("SELECT count(*) FROM access_rules WHERE player = 'eve'"))
	for _, save := range []string{"world/terrain", "world/terrain/content", "zone/main", "player/ada"} {
		require.True(t, w.ReadSave("home", save) == there.ReadSave("moved", save), save)
	}
}
