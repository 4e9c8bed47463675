package folder

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/chunk"
	"github.com/worldtree/worldtree/internal/infra/snapshot"
	"github.com/worldtree/worldtree/internal/testkit/leaks"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { leaks.Main(m) }

var errCut = errors.New("the connection was cut")

// manager keeps one folder in memory. The tests of internal/host/wrapper use the real one.
type manager struct {
	sync.Mutex
	chunks   map[chunk.Ref]chunk.Packed
	text     []byte
	revision int64
	// asked and fetched count plain bytes.
	asked, fetched      int
	loseAnswer, failGet bool
}

func (m *manager) Head(context.Context) (wire.Folder, error) {
	head := wire.Folder{ID: "w", Revision: m.revision, MaxSize: 1 << 30}
	if m.revision > 0 {
		head.SHA256 = checksum(m.text)
	}
	return head, nil
}

func (m *manager) Snapshot(context.Context) ([]byte, error) { return m.text, nil }
func (m *manager) Begin() Upload                            { return m }

func (m *manager) Get(_ context.Context, refs []chunk.Ref) (chunks []chunk.Packed, _ error) {
	m.Lock()
	defer m.Unlock()
	if m.failGet {
		return nil, errCut
	}
	for _, ref := range refs {
		chunks, m.fetched = append(chunks, m.chunks[ref]), m.fetched+int(ref.Size)
	}
	return chunks, nil
}

func (m *manager) Missing(_ context.Context, refs []chunk.Ref) ([]chunk.Ref, error) {
	m.Lock()
	defer m.Unlock()
	return slices.DeleteFunc(refs, func(ref chunk.Ref) bool {
		m.asked += int(ref.Size)
		return m.chunks[ref].Data != nil
	}), nil
}

func (m *manager) Put(_ context.Context, chunks []chunk.Packed) error {
	m.Lock()
	defer m.Unlock()
	for _, p := range chunks {
		m.chunks[p.Ref] = p
	}
	return nil
}

func (m *manager) Commit(_ context.Context, revision int64, text []byte) (int64, error) {
	entries, err := snapshot.ReadAll(bytes.NewReader(text))
	switch {
	case err != nil:
		return 0, err
	case revision != m.revision:
		return 0, ErrConflict
	case slices.ContainsFunc(snapshot.Chunks(entries), func(ref chunk.Ref) bool { return m.chunks[ref].Data == nil }):
		return 0, ErrChunksMissing
	}
	if m.text, m.revision = text, revision+1; m.loseAnswer {
		return 0, errCut
	}
	return m.revision, nil
}

// machine opens its folder anew for each step, as the wrappers of different runs would.
type machine struct {
	t     *testing.T
	m     *manager
	cache Cache
}

func machines(t *testing.T) (east, west machine) {
	m := &manager{chunks: map[chunk.Ref]chunk.Packed{}}
	return machine{t, m, Cache{t.TempDir(), 1 << 40}}, machine{t, m, Cache{t.TempDir(), 1 << 40}}
}

func (h machine) open(id string) *Folder {
	f, err := h.cache.Open(h.t.Context(), id, snapshot.Filter{Patterns: []string{"*.log"}}, func() { h.t.Fatal("it is locked") })
	require.NoError(h.t, err)
	return f
}

func (h machine) tryLoad() (Loaded, error) {
	f := h.open("w")
	defer f.Close()
	head, _ := h.m.Head(h.t.Context())
	h.m.fetched = 0
	return f.Load(h.t.Context(), h.m, head)
}

func (h machine) load() Loaded {
	loaded, err := h.tryLoad()
	require.NoError(h.t, err)
	return loaded
}

func (h machine) trySave(hold Hold) (Saved, error) {
	f := h.open("w")
	defer f.Close()
	h.m.asked = 0
	return f.Save(h.t.Context(), h.m, hold)
}

func (h machine) save() Saved {
	saved, err := h.trySave(nil)
	require.NoError(h.t, err)
	return saved
}

func (h machine) at(name string) string { return filepath.Join(h.cache.Dir, "world-w/data", name) }

func (h machine) write(name string, content []byte) {
	require.NoError(h.t, os.MkdirAll(filepath.Dir(h.at(name)), 0o755))
	require.NoError(h.t, os.WriteFile(h.at(name), content, 0o644))
}

func describe(t *testing.T, dir string) map[string]string {
	entries, err := snapshot.Scan(dir, snapshot.Filter{Patterns: []string{"*.log"}})
	require.NoError(t, err)
	all := map[string]string{}
	for _, e := range entries {
		var content []byte
		if e.Mode.IsRegular() {
			content, err = os.ReadFile(filepath.Join(dir, e.Path))
			require.NoError(t, err)
		}
		all[e.Path] = fmt.Sprint(e.Mode, e.ModTime, e.Target, checksum(content)[:8])
	}
	return all
}

func (h machine) files() map[string]string { return describe(h.t, h.at("")) }

func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func TestOnlyWhatChangedIsReadOrFetched(t *testing.T) {
	east, west := machines(t)
	east.load()
	region := noise(1, 4<<20)
	east.write("region", region)
	east.write("copy", region)
	east.write("for\xeat/empty", nil)
	require.NoError(t, errors.Join(os.Symlink("/opt/game/lib", east.at("lib")), os.Chmod(east.at("copy"), 0o500)))
	require.True(t, east.save().Changed)
	require.Equal(t, Loaded{Fetched: true}, west.load())
	require.Equal(t, east.files(), west.files())
	require.Equal(t, len(region), west.m.fetched)

	west.write("game.log", []byte("noise"))
	require.False(t, west.save().Changed)
	require.Zero(t, west.m.asked)
	require.Equal(t, Loaded{}, west.load())

	copy(region[2<<20:], "a house")
	west.write("region", region)
	west.save()
	east.load()
	require.Equal(t, west.files(), east.files())
	require.LessOrEqual(t, east.m.fetched, chunk.MaxSize)
}

func TestAWriteThatKeepsTheSizeAndTheTime(t *testing.T) {
	east, west := machines(t)
	east.load()
	for i := range 20 {
		east.write("map", []byte{byte(i)})
		require.NoError(t, os.Chtimes(east.at("map"), time.Time{}, time.Unix(1, 0)))
		require.True(t, east.save().Changed)
	}
	west.load()
	require.Equal(t, east.files(), west.files())
}

func TestASnapshotIsTheMomentOfItsHold(t *testing.T) {
	east, west := machines(t)
	east.load()
	east.write("map", []byte("held"))
	held := east.files()
	_, err := east.trySave(func(context.Context) (func(), error) {
		return func() { east.write("map", []byte("later")) }, nil
	})
	require.NoError(t, err)
	west.load()
	require.Equal(t, held, west.files())
	require.True(t, east.save().Changed)
}

func TestADamagedCacheIsMendedAndNeverSaved(t *testing.T) {
	east, _ := machines(t)
	east.load()
	east.write("a/map", []byte("map"))
	east.write("players", []byte("ann"))
	east.save()
	whole := east.files()
	for _, gone := range []string{"players", "a", "", ".."} {
		require.NoError(t, os.RemoveAll(east.at(gone)))
		require.Equal(t, Loaded{Fetched: true}, east.load(), gone)
		require.Equal(t, whole, east.files())
	}
}

func TestAManagerThatHasLostChunksGetsThemAgain(t *testing.T) {
	east, west := machines(t)
	east.load()
	east.write("old", []byte("old"))
	east.save()
	clear(east.m.chunks)
	east.write("new", []byte("new"))
	east.save()
	west.load()
	require.Equal(t, east.files(), west.files())
}

// Runs on two machines end cleanly, unsaved, or with their answer lost, and loads break off. A wake always has
// the newest snapshot or the work that followed it, and every state that was never saved stays somewhere.
func TestNoWorkIsLost(t *testing.T) {
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 0))
		east, west := machines(t)
		hosts, saved := []machine{east, west}, map[string]string{}
		type work struct {
			files map[string]string
			over  int64
		}
		var unsaved [2]*work
		for step := range 25 {
			n := random.IntN(2)
			h := hosts[n]
			h.m.failGet = random.IntN(5) == 0
			loaded, err := h.tryLoad()
			resumes := unsaved[n] != nil && unsaved[n].over == h.m.revision
			require.Equal(t, resumes, loaded.Resumed, "seed %d, step %d", seed, step)
			if unsaved[n] != nil && !resumes {
				require.Equal(t, unsaved[n].files, describe(t, loaded.SetAside))
				unsaved[n] = nil
			}
			if err != nil {
				require.ErrorIs(t, err, errCut)
				continue
			}
			if resumes {
				require.Equal(t, unsaved[n].files, h.files())
			} else {
				require.Equal(t, saved, h.files())
			}

			for range 1 + random.IntN(2) {
				_ = os.RemoveAll(h.at(fmt.Sprint("d", random.IntN(4))))
				h.write(fmt.Sprintf("d%d/f%d", random.IntN(4), random.IntN(3)), noise(byte(random.IntN(200)), random.IntN(2000)))
				if unsaved[n] = (&work{h.files(), h.m.revision}); random.IntN(3) == 0 {
					continue
				}
				h.m.loseAnswer = random.IntN(3) == 0
				if _, err := h.trySave(nil); !h.m.loseAnswer {
					require.NoError(t, err)
					unsaved[n] = nil
				} else {
					unsaved[n].over = h.m.revision // it cannot know that this was saved
				}
				saved = h.files()
			}
		}
	}
}

func TestAStaleFolderIsNotSaved(t *testing.T) {
	east, west := machines(t)
	east.load()
	west.load()
	east.write("map", []byte("stale"))
	west.write("map", []byte("newer"))
	west.save()
	_, err := east.trySave(nil)
	require.ErrorIs(t, err, ErrConflict)
	require.EqualValues(t, 1, east.m.revision)
}

func TestEvictionTakesOnlyWhatIsSaved(t *testing.T) {
	h, _ := machines(t)
	for age, id := range []string{"new", "old", "unsaved", "locked", "running"} {
		m, f := &manager{chunks: map[chunk.Ref]chunk.Packed{}}, h.open(id)
		_, err := f.Load(t.Context(), m, wire.Folder{})
		require.NoError(t, errors.Join(err, os.WriteFile(f.Path()+"/map", make([]byte, 100), 0o600)))
		_, err = f.Save(t.Context(), m, nil)
		require.NoError(t, errors.Join(err, f.SetRunning(id == "running")))
		if id == "unsaved" {
			require.NoError(t, os.WriteFile(f.Path()+"/more", nil, 0o600))
		}
		if id == "locked" {
			defer f.Close()
		} else {
			f.Close()
		}
		require.NoError(t, os.Chtimes(f.dir, time.Time{}, time.Now().Add(-time.Duration(age)*time.Hour)))
	}
	require.NoError(t, errors.Join(os.MkdirAll(h.cache.Dir+"/scratch-left/data", 0o700), os.MkdirAll(h.cache.Dir+"/set-aside/x", 0o700)))
	h.cache.Size = 250
	h.cache.Evict(100)
	left, err := fs.Glob(os.DirFS(h.cache.Dir), "*")
	require.NoError(t, err)
	require.Equal(t, []string{"set-aside", "world-locked", "world-new", "world-running", "world-unsaved"}, left)
}

func TestAFolderHasOneUser(t *testing.T) {
	h, _ := machines(t)
	first := h.open("w")
	second, err := h.cache.Open(t.Context(), "w", snapshot.Filter{}, first.Close)
	require.NoError(t, err)
	defer second.Close()
	ctx, cancel := context.WithCancel(t.Context())
	_, err = h.cache.Open(ctx, "w", snapshot.Filter{}, cancel)
	require.ErrorIs(t, err, context.Canceled)
	_, err = h.cache.Open(t.Context(), "../w", snapshot.Filter{}, nil)
	require.ErrorContains(t, err, "cannot name a folder")
}

// A machine that is behind changes its files where they lie, which must give what building them anew would.
func TestAnyEditReachesAMachineThatIsBehind(t *testing.T) {
	t.Parallel()
	from, to := machines(t)
	from.load()
	random, names := rand.New(rand.NewPCG(1, 2)), []string{"a", "b", "c"}
	for i, name := range names {
		from.write(name, noise(byte(i), 3<<19))
	}
	read := func(name string) []byte {
		content, err := os.ReadFile(from.at(name))
		require.NoError(t, err)
		return content
	}
	for round := range 18 {
		name, other := names[round%3], names[(round+1)%3]
		content, fresh := read(name), noise(byte(10+round), 1000)
		switch at := random.IntN(len(content) / 2); round % 6 {
		case 0:
			copy(content[at:], fresh)
		case 1:
			content = slices.Insert(content, at, fresh...)
		case 2:
			content = content[:len(content)-at/2]
		case 3:
			content = append(content, read(other)...)
		case 4: // the other gets what this one had
			from.write(other, content)
			content = noise(byte(10+round), len(content))
		case 5: // they are one file here, and two on the other machine, which changes one
			require.NoError(t, errors.Join(os.Remove(from.at(other)), os.Link(from.at(name), from.at(other))))
		}
		from.write(name, content)
		from.save()
		to.load()
		require.Equal(t, from.files(), to.files(), "round %d", round)
		if round > 0 && round%6 == 0 {
			require.Less(t, to.m.fetched, 2*chunk.MaxSize+1)
		}
		from, to = to, from
	}
}

func TestNothingOfTheOldFolderStaysThatTheNewOneLacks(t *testing.T) {
	east, west := machines(t)
	outside := t.TempDir()
	east.load()
	for _, name := range []string{"same/map", "to-dir", "to-file/map", "to-link/map", "renamed/map", "for\xeat/map"} {
		east.write(name, []byte(name))
	}
	require.NoError(t, errors.Join(os.Symlink(outside, east.at("from-link")), os.Chmod(east.at("same"), 0o500)))
	east.save()
	west.load()
	east.write("renamed/game.log", []byte("left out"))
	east.write("for\xeat/game.log", []byte("left out"))

	for _, name := range []string{"to-dir", "to-file", "to-link", "from-link"} {
		require.NoError(t, os.RemoveAll(west.at(name)))
	}
	require.NoError(t, errors.Join(os.Symlink(outside, west.at("to-link")), os.Rename(west.at("renamed"), west.at("moved"))))
	added := []string{"to-dir/map", "to-file", "from-link/map", "same/new"}
	for _, name := range added {
		west.write(name, []byte("new"))
	}
	west.save()

	east.load()
	require.Equal(t, west.files(), east.files())
	require.Equal(t, len("new"), east.m.fetched, "a renamed file is copied, and a repeated chunk fetched once")
	require.NoFileExists(t, east.at("for\xeat/game.log"))
	require.Empty(t, describe(t, outside))
}
