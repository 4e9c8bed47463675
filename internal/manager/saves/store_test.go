package saves_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/cli"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/objects"
	"github.com/worldtree/worldtree/internal/testkit/s3server"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func init() {
	_ = os.Setenv("AWS_ACCESS_KEY_ID", s3server.AccessKey)
	_ = os.Setenv("AWS_SECRET_ACCESS_KEY", s3server.SecretKey)
}

// storeSite has a running game in "home" and a folder's world in "mine".
type storeSite struct {
	*worldtest.World
	t        *testing.T
	game     *worldtest.Game
	revision int64
}

func storeAt(address string) func(*config.Config) {
	return func(c *config.Config) { c.Saves.Store, c.Saves.KeepCollections = config.StoreURL(address), 1 }
}

func newStoreSite(t *testing.T, address string) *storeSite {
	s := &storeSite{World: worldtest.New(t, worldtest.Plain, worldtest.Config(storeAt(address))), t: t}
	s.Apply(`
builds: [{name: stock, command: [game], ports: {game: 7777}, wrap: {ready: {log: up}, folder: {}}}]
profiles: [{name: stock, build: stock, zones: [{name: main, max_players: 4}]}]
proxies: [{code: mine, name: Mine, profile: stock}]`)
	s.game, _ = s.Wake("ada", "home")
	return s
}

func bytesOf(seed byte, size int) []byte { return []byte(noise(seed, size)) }

func (s *storeSite) put(content []byte) {
	answer := s.PutTerrain(s.game, s.revision, content)
	require.Equal(s.t, 200, answer.Status, "%s", answer.Body)
	s.revision++
}

func (s *storeSite) get() worldtest.Response {
	return s.Do("GET", worldtest.TerrainPath, s.game.Assignment.Token, nil)
}

func (s *storeSite) requireSave(want []byte) {
	s.t.Helper()
	got := s.get()
	require.True(s.t, bytes.Equal(want, got.Body), "%d %.200s", got.Status, got.Body)
}

func (s *storeSite) cli(args ...string) (code int, printed string) {
	var out strings.Builder
	args = append(args, "--url", s.URL, "--token", s.Token(auth.Admin, "root"))
	return cli.Run(s.t.Context(), args, nil, &out, &out), out.String()
}

// keys lists the objects that the database knows of.
func (s *storeSite) keys() (keys []string) {
	const all = `SELECT array_agg(installation || '/' || left(id::text, 2) || '/' || id) FROM packs`
	require.NoError(s.t, s.DB.QueryRow(s.t.Context(), all).Scan(&keys))
	return keys
}

// pass ages the packs, whose times are the database's, once all that is unused has been let go, and waits until no pack is due.
func (s *storeSite) pass(d time.Duration) {
	s.Eventually("unused chunks to go", func() bool {
		return s.Count(`SELECT (SELECT count(*) FROM blobs WHERE loose) + count(*) FROM chunks WHERE hash IS NULL`) == 0
	})
	_, err := s.DB.Exec(s.t.Context(), `UPDATE packs SET released_at = released_at - $1::interval`, d)
	require.NoError(s.t, err)
	s.Eventually("the packs to be collected", func() bool {
		return s.Count(`SELECT count(*) FROM packs WHERE released_at < now() - interval '13 days 23 hours'`) == 0
	})
}

func TestObjectStores(t *testing.T) {
	t.Parallel()
	server, err := s3server.Start(t.Context(), t.TempDir())
	if errors.Is(err, s3server.ErrMissing) {
		t.Skip(err)
	}
	require.NoError(t, err)
	t.Cleanup(server.Kill)
	folder := func(t *testing.T) string { return "file://" + t.TempDir() }
	bucket := func(t *testing.T) string { return s3server.URL(server.Address, fmt.Sprint(rand.Int())) }
	run := func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t) })
	}
	for kind, store := range map[string]func(*testing.T) string{"folder": folder, "bucket": bucket} {
		run(kind+": a lost object", func(t *testing.T) { testLostObject(t, store(t)) })
		run(kind+": deletion lags", func(t *testing.T) { testDeletion(t, store(t)) })
	}
	run("a loss late in a save", func(t *testing.T) { testLossLateInASave(t, folder(t)) })
	run("chunks move", func(t *testing.T) { testMoves(t, folder(t), bucket(t)) })
	run("a copy", func(t *testing.T) { testCopy(t, bucket(t)) })
	run("an outage", func(t *testing.T) {
		line := stores.Relay(t, "http://"+server.Address)
		address := s3server.URL(strings.TrimPrefix(line.URL, "http://"), "cut")
		testOutage(t, address, line.Cut, line.Restore)
	})
	run("a disk that is not mounted", func(t *testing.T) {
		dir := t.TempDir() + "/store"
		require.NoError(t, os.Mkdir(dir, 0o700))
		testOutage(t, "file://"+dir,
			func() { require.NoError(t, os.Rename(dir, dir+".away")) }, func() { require.NoError(t, os.Rename(dir+".away", dir)) })
	})
}

func open(t *testing.T, address string) objects.Store {
	store, err := objects.Open(address)
	require.NoError(t, err)
	t.Cleanup(store.Close)
	return store
}

func present(t *testing.T, address string, keys []string) (count int) {
	store := open(t, address)
	for _, key := range keys {
		if err := store.Read(t.Context(), key, 0, []byte{0}); !errors.Is(err, objects.ErrLost) {
			require.NoError(t, err)
			count++
		}
	}
	return count
}

func testLostObject(t *testing.T, address string) {
	s, terrain := newStoreSite(t, address), bytesOf(1, 2<<20)
	s.put(terrain)
	code, printed := s.cli("proxies", "verify", "home")
	require.Zero(t, code, printed)
	for _, damage := range []func(objects.Store, string) error{
		func(store objects.Store, key string) error { return store.Delete(t.Context(), key) },
		func(store objects.Store, key string) error { return store.Put(t.Context(), key, []byte("cut short")) },
		func(store objects.Store, key string) error { return store.Put(t.Context(), key, bytesOf(2, 3<<20)) },
	} {
		for _, key := range s.keys() {
			require.NoError(t, damage(open(t, address), key))
		}
		refusal := s.get().Problem()
		require.Equal(t, wire.Conflict, refusal.Code, "not_found would be an empty world")
		require.Contains(t, refusal.Detail, "proxies verify")
		code, printed = s.cli("proxies", "verify", "home")
		require.Equal(t, 1, code)
		require.Contains(t, printed, "lost or damaged")

		s.put(terrain) // which mends it
		s.requireSave(terrain)
	}
	code, printed = s.cli("proxies", "verify", "home")
	require.Zero(t, code, printed)
}

// An answer that has begun can only be broken off, so the game's next attempt is told why.
func testLossLateInASave(t *testing.T, address string) {
	s := newStoreSite(t, address)
	s.put(bytesOf(1, 10<<20))
	var last string
	require.NoError(t, s.DB.QueryRow(t.Context(), `SELECT installation || '/' || left(id::text, 2) || '/' || id
		FROM packs ORDER BY released_at DESC LIMIT 1`).Scan(&last))
	require.NoError(t, open(t, address).Delete(t.Context(), last))
	server, err := game.Connect(t.Context(), s.game.Assignment, game.Options{Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	defer server.Close()
	path := t.TempDir() + "/terrain"
	_, err = server.LoadFile(t.Context(), "world", "terrain", path)
	require.ErrorContains(t, err, "the store has lost")
	require.NoFileExists(t, path)
}

func testDeletion(t *testing.T, address string) {
	s, first := newStoreSite(t, address), bytesOf(1, 4<<20)
	s.put(bytesOf(2, 100))
	unused := s.keys()
	s.put(first)
	sparse := slices.DeleteFunc(s.keys(), func(key string) bool { return slices.Contains(unused, key) })
	s.put(first[:1<<20]) // straight after it, or the chunks that the two share might be collected in between
	before := s.keys()
	s.pass(13 * 24 * time.Hour)
	require.Equal(t, len(before), present(t, address, before))
	s.pass(2 * 24 * time.Hour)
	require.Zero(t, present(t, address, unused))
	require.Equal(t, 1, present(t, address, sparse), "a backup may name it, though it has been packed anew")
	s.pass(15 * 24 * time.Hour)
	require.Zero(t, present(t, address, sparse))
	require.Less(t, s.Count(`SELECT sum(size) FROM packs`), 3<<19)
	require.Equal(t, len(s.keys()), present(t, address, append(sparse, s.keys()...)))
	s.requireSave(first[:1<<20])
}

func testCopy(t *testing.T, address string) {
	s, terrain := newStoreSite(t, address), bytesOf(1, 1<<20)
	s.put(terrain)
	originals := s.keys()
	_, err := s.DB.Exec(t.Context(), `UPDATE installation SET id = gen_random_uuid()`)
	require.NoError(t, err)
	s.Restart()
	s.requireSave(terrain)
	_, printed := s.cli("store", "show")
	require.Contains(t, printed, "the original installation's")
	code, printed := s.cli("store", "move")
	require.Zero(t, code, printed)
	s.pass(15 * 24 * time.Hour)
	require.NotContains(t, s.keys(), originals[0])
	require.Equal(t, len(originals), present(t, address, originals))
	require.NoError(t, open(t, address).Delete(t.Context(), originals[0]))
	s.requireSave(terrain)
}

func testMoves(t *testing.T, folder, bucket string) {
	s, terrain := newStoreSite(t, ""), bytesOf(1, 3<<20)
	s.put(terrain)
	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	for i := range 1200 {
		content := fmt.Sprint("player ", i)
		require.NoError(t, files.WriteHeader(&tar.Header{Name: fmt.Sprintf("%04d", i), Mode: 0o644, Size: int64(len(content))}))
		_, _ = io.WriteString(files, content)
	}
	require.NoError(t, files.Close())
	_, err := s.Admin().ReplaceFolder(t.Context(), "mine", "", &archive)
	require.NoError(t, err)
	download := func() string {
		var got strings.Builder
		require.NoError(t, s.Admin().DownloadFolder(t.Context(), "mine", "", &got))
		return got.String()
	}
	want := download()
	stored, err := s.Admin().Storage(t.Context(), "mine")
	require.NoError(t, err)
	require.Less(t, s.Count(`SELECT version FROM oldest_program`), 34)

	for _, address := range []string{folder, bucket, ""} {
		s.Reconfigure(storeAt(address))
		require.True(t, want == download(), "it is read where it is")
		code, printed := s.cli("store", "move")
		require.Zero(t, code, printed)
		store, err := s.Admin().Store(t.Context())
		require.NoError(t, err)
		require.Len(t, store.Places, 1)
		require.Equal(t, address, store.Places[0].URL)
		require.Greater(t, store.Places[0].Chunks, int64(1200))
		require.Less(t, store.Places[0].Objects, int64(6))
		require.True(t, want == download())
		s.requireSave(terrain)
		now, err := s.Admin().Storage(t.Context(), "mine")
		require.NoError(t, err)
		require.Equal(t, stored.Stored, now.Stored)
		again, err := s.Admin().MoveChunks(t.Context(), nil)
		require.NoError(t, err)
		require.Zero(t, again.Chunks)
	}
	require.Equal(t, 34, s.Count(`SELECT version FROM oldest_program`))
	left := s.keys()
	s.pass(15 * 24 * time.Hour)
	require.Zero(t, present(t, folder, left)+present(t, bucket, left))
}

func testOutage(t *testing.T, address string, begin, end func()) {
	s, terrain := newStoreSite(t, address), bytesOf(1, 1<<20)
	file := filepath.Join(t.TempDir(), "worldtree.yaml")
	require.NoError(t, os.WriteFile(file, []byte("providers: [{name: pool, kind: registry}]\nsaves: {store: '"+address+"'}"), 0o600))
	doctor := func() string {
		var out strings.Builder
		cli.Run(t.Context(), []string{"doctor", "--config", file}, nil, &out, io.Discard)
		return out.String()
	}
	s.put(terrain)
	require.Regexp(t, `ok +saves.store`, doctor())
	begin()
	for _, answer := range []worldtest.Response{s.get(), s.PutTerrain(s.game, 1, bytesOf(2, 100))} {
		require.Equal(t, wire.Unavailable, answer.Problem().Code)
		require.Contains(t, answer.Problem().Detail, "object store")
	}
	require.Regexp(t, `fault +saves.store: could not write`, doctor())
	_, err := s.Admin().VerifyChunks(t.Context(), "home", nil)
	require.ErrorContains(t, err, "object store")
	require.Zero(t, s.Count(`SELECT count(*) FROM chunks WHERE damaged`))
	end()
	s.requireSave(terrain)
	require.NotContains(t, s.Log(), s3server.SecretKey)
}
