package saves_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/chunk"
	"github.com/worldtree/worldtree/internal/infra/snapshot"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { stores.Main(m) }

const worlds = `
builds:
  - {name: game, command: [game, "{folder}"], ports: {game: 7777}, wrap: {folder: {}}}
  - {name: linked, command: [game], ports: {game: 7777}}
profiles:
  - {name: plain, build: game, drain: 10s, zones: [{name: main, max_players: 4, max_shards: 2}]}
  - {name: modded, build: game, owner_uploads: true, zones: [{name: main, max_players: 4}]}
  - {name: linked, build: linked, zones: [{name: main, max_players: 4}]}
proxies:
  - {code: home, name: Home, profile: plain, owner: olga}
  - {code: other, name: Other, profile: modded, owner: olga}
  - {code: linked, name: Linked, profile: linked}`

// site has scripted games play the wrapper's part.
type site struct {
	*worldtest.World
	t *testing.T
}

func newSite(t *testing.T) site {
	t.Parallel()
	return site{worldtest.New(t, worlds, worldtest.Config(func(c *config.Config) {
		c.Saves.MaxFolderSize, c.Saves.KeepCollections = 4<<20, 2
	})), t}
}

func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

func (s site) call(g *worldtest.Game, method, path string, body []byte) worldtest.Response {
	return s.Do(method, "/v1/link/"+path, g.Assignment.Token, body)
}

func (s site) sleep(g *worldtest.Game, proxy string) string {
	id := *s.Proxy(proxy).CollectionID
	_, err := s.Admin().Archive(s.t.Context(), id, wire.Stop{}, 0)
	require.NoError(s.t, err)
	g.Expect("drain")
	g.Done()
	s.AwaitProxy(proxy, wire.Sleeping)
	return id
}

func (s site) head(g *worldtest.Game) (head wire.Folder) {
	require.NoError(s.t, json.Unmarshal(s.call(g, "GET", "folder", nil).Body, &head))
	return head
}

// oneFile returns a snapshot of the file "map", and its one chunk.
func oneFile(content string) ([]byte, chunk.Packed) {
	ref := chunk.RefOf([]byte(content))
	return snapshot.Encode([]snapshot.Entry{{Path: "map", Mode: 0o644, Chunks: []chunk.Ref{ref}}}), chunk.Pack(ref, []byte(content))
}

func (s site) commit(g *worldtest.Game, content string) {
	s.t.Helper()
	text, p := oneFile(content)
	upload := "?upload=" + uuid.NewString()
	require.Equal(s.t, 200, s.call(g, "POST", "folder/chunks"+upload, chunk.Encode([]chunk.Packed{p})).Status)
	answer := s.call(g, "PUT", fmt.Sprintf("folder/snapshot%s&revision=%d", upload, s.head(g).Revision), text)
	require.Equal(s.t, 200, answer.Status, "%s", answer.Body)
}

// folder has each file's content, and each link's target after "-> ".
func (s site) folder(proxy string) map[string]string {
	s.t.Helper()
	var download bytes.Buffer
	require.NoError(s.t, s.Admin().DownloadFolder(s.t.Context(), proxy, "", &download))
	files := map[string]string{}
	for archive := tar.NewReader(&download); ; {
		h, err := archive.Next()
		if err == io.EOF { //nolint:errorlint // tar returns it bare.
			return files
		}
		require.NoError(s.t, err)
		if content, _ := io.ReadAll(archive); h.Typeflag == tar.TypeSymlink {
			files[h.Name] = "-> " + h.Linkname
		} else if h.Typeflag == tar.TypeReg {
			files[h.Name] = string(content)
		}
	}
}

// tarOf takes names and contents in turn. A content is a link after "-> ", and a hard link after "=> ".
func tarOf(files ...string) []byte {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for i := 0; i < len(files); i += 2 {
		h, content := &tar.Header{Name: files[i], Mode: 0o644, Size: int64(len(files[i+1]))}, files[i+1]
		for prefix, kind := range map[string]byte{"-> ": tar.TypeSymlink, "=> ": tar.TypeLink} {
			if target, ok := strings.CutPrefix(content, prefix); ok {
				h.Typeflag, h.Linkname, h.Size, content = kind, target, 0, ""
			}
		}
		_ = w.WriteHeader(h)
		_, _ = io.WriteString(w, content)
	}
	_ = w.Close()
	return packed.Bytes()
}

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(data)
	_ = w.Close()
	return packed.Bytes()
}

func (s site) replace(proxy string, archive []byte) wire.FolderReplaced {
	s.t.Helper()
	done, err := s.Admin().ReplaceFolder(s.t.Context(), proxy, "", bytes.NewReader(archive))
	require.NoError(s.t, err)
	return done
}

func (s site) awaitChunks(n int) {
	s.t.Helper()
	s.Eventually(fmt.Sprint(n, " chunks to be left"), func() bool { return s.Count(`SELECT count(*) FROM chunks`) == n })
}

func TestAFolderIsReplacedFromAnyArchive(t *testing.T) {
	s := newSite(t)
	region := noise(1, 3<<20)
	first := s.replace("home", gzipped(tarOf("./w/region", region, "w/._region", "mac", "w/newest", "-> region", "a", "1", "b", "=> a", "a", "2")))
	want := map[string]string{"w/region": region, "w/newest": "-> region", "a": "2", "b": "1"}
	require.Equal(t, want, s.folder("home"))
	require.EqualValues(t, len(region)+2, first.Size)

	var zipped bytes.Buffer
	w := zip.NewWriter(&zipped)
	for _, name := range []string{"Maps\\for\x88t.map", "__MACOSX/._x"} {
		file, err := w.Create(name)
		require.NoError(t, err)
		_, _ = io.WriteString(file, region[:1<<20])
	}
	require.NoError(t, w.Close())
	second := s.replace("home", zipped.Bytes())
	require.Equal(t, map[string]string{"Maps/forêt.map": region[:1<<20]}, s.folder("home"))

	_, err := s.Admin().Restore(t.Context(), "home", second.UndoCollectionID)
	require.NoError(t, err)
	require.Equal(t, want, s.folder("home"))
}

func TestABadUploadLeavesTheOldFolder(t *testing.T) {
	s := newSite(t)
	s.replace("home", tarOf("map", "old"))
	var many []string
	for i := range snapshot.MaxEntries/50 + 1 {
		many = append(many, fmt.Sprint(i, strings.Repeat("/d", 49)), "")
	}
	corrupt := gzipped(tarOf("map", "new"))
	corrupt[len(corrupt)-6]++
	for says, archive := range map[string][]byte{
		"leads outside":         tarOf("map", "new", "../x", "x"),
		"outside the archive":   tarOf("map", "new", "etc", "-> /etc"),
		"lie under it":          tarOf("a", "-> .", "a/b", "-> .."),
		"no earlier file":       tarOf("a", "=> b"),
		"more than 500000":      gzipped(tarOf(many...)),
		"saves.max_folder_size": gzipped(tarOf("zeros", string(make([]byte, 5<<20)))),
		"unexpected EOF":        tarOf("map", noise(2, 5000))[:3000],
		"checksum":              corrupt,
		"not a .tar.gz":         []byte("a map"),
		"has no files":          tarOf("._map", "mac"),
	} {
		_, err := s.Admin().ReplaceFolder(t.Context(), "home", "", bytes.NewReader(archive))
		require.ErrorContains(t, err, says)
		require.Contains(t, []wire.Code{wire.Invalid, wire.TooLarge}, client.CodeOf(err), says)
	}
	require.Equal(t, map[string]string{"map": "old"}, s.folder("home"))
	s.awaitChunks(2)
}

func TestWhoMayMoveAFolder(t *testing.T) {
	s := newSite(t)
	olga, admin := s.Token(auth.Player, "olga"), s.Token(auth.Admin, "admin")
	status := func(method, path, token string) int {
		var body []byte
		if method == "PUT" {
			body = tarOf("map", "new")
		}
		return s.Do(method, "/v1/proxies/"+path, token, body).Status
	}
	require.Equal(t, 404, status("GET", "home/folder", olga))
	require.Equal(t, 403, status("PUT", "home/folder", olga))
	require.Equal(t, 200, status("PUT", "other/folder", olga))
	require.Equal(t, 200, status("GET", "other/folder", olga))
	for _, method := range []string{"GET", "PUT"} {
		require.Equal(t, 403, status(method, "other/folder", s.Token(auth.Player, "ann")))
		require.Equal(t, 401, status(method, "other/folder", ""))
		require.Equal(t, 422, status(method, "home/folder?channel=main:alpha1", admin))
		require.Equal(t, 422, status(method, "home/folder?chanel=main:bravo", admin))
	}
	require.Equal(t, 422, status("PUT", "linked/folder", admin))
	require.Equal(t, 200, status("PUT", "home/folder?channel=main:bravo", admin))
	require.Equal(t, 404, status("GET", "home/folder", admin))
	s.Wake("ann", "home")
	require.Equal(t, 409, status("PUT", "home/folder", admin))
}

func TestATokenReachesOnlyItsOwnWorldsChunks(t *testing.T) {
	s := newSite(t)
	home, _ := s.Wake("ann", "home")
	other, _ := s.Wake("bob", "other")
	s.commit(home, "treasure")
	text, p := oneFile("treasure")
	ref, upload := chunk.EncodeRefs(p.Ref), "?upload="+uuid.NewString()
	require.Equal(t, chunk.Encode([]chunk.Packed{p}), s.call(home, "POST", "folder/fetch", ref).Body)
	require.Empty(t, s.call(home, "POST", "folder/missing"+upload, ref).Body)

	require.Equal(t, 404, s.call(other, "POST", "folder/fetch", ref).Status)
	require.Equal(t, 404, s.call(other, "POST", "folder/missing"+upload, ref).Status, "the upload is not its own")
	require.Equal(t, ref, s.call(other, "POST", "folder/missing?upload="+uuid.NewString(), ref).Body)
	require.Equal(t, 404, s.call(other, "PUT", "folder/snapshot?revision=0", text).Status)
	p.Data = chunk.Pack(p.Ref, []byte("forgery!")).Data
	require.Equal(t, 422, s.call(other, "POST", "folder/chunks?upload="+uuid.NewString(), chunk.Encode([]chunk.Packed{p})).Status)
}

func TestASnapshotIsFenced(t *testing.T) {
	s := newSite(t)
	g, _ := s.Wake("ann", "home")
	s.commit(g, "stale")
	s.commit(g, "newer")
	stale, _ := oneFile("stale")
	require.Equal(t, 409, s.call(g, "PUT", "folder/snapshot?revision=1", stale).Status)
	run := s.sleep(g, "home")
	require.Equal(t, 410, s.call(g, "PUT", "folder/snapshot?revision=2", stale).Status)
	require.Equal(t, map[string]string{"map": "newer"}, s.folder("home"))

	// A machine with unsaved work on revision 2 must not go on from it after a restore.
	_, err := s.Admin().Restore(t.Context(), "home", run)
	require.NoError(t, err)
	g, _ = s.Wake("ann", "home")
	require.Greater(t, s.head(g).Revision, int64(2))
}

func TestAChunkLastsAsLongAsAnyRunOrUploadNeedsIt(t *testing.T) {
	s := newSite(t)
	var runs []string
	for _, content := range []string{"first", "second", "first", "fourth"} {
		g, _ := s.Wake("ann", "home")
		s.commit(g, "between")
		s.commit(g, content)
		runs = append(runs, s.sleep(g, "home"))
	}
	s.awaitChunks(4) // two runs, each a file and its snapshot
	_, err := s.Admin().Restore(t.Context(), "home", runs[2])
	require.NoError(t, err)
	require.Equal(t, map[string]string{"map": "first"}, s.folder("home"))

	g, _ := s.Wake("ann", "other")
	s.commit(g, "counted on")
	text, p := oneFile("counted on")
	require.Empty(t, s.call(g, "POST", "folder/missing?upload="+uuid.NewString(), chunk.EncodeRefs(p.Ref)).Body)
	s.commit(g, "meanwhile")
	s.awaitChunks(4 + 3)
	require.Equal(t, 200, s.call(g, "PUT", "folder/snapshot?revision=2", text).Status)
	s.awaitChunks(4 + 2)
}

func TestAnUnchangedBinarySaveIsStoredOnce(t *testing.T) {
	s := newSite(t)
	terrain := []byte(noise(3, 3<<20))
	for revision := range 2 {
		g, _ := s.Wake("ann", "linked")
		require.Equal(t, 200, s.call(g, "PUT", fmt.Sprint("saves/world/terrain?revision=", revision), terrain).Status)
		require.True(t, bytes.Equal(terrain, s.call(g, "GET", "saves/world/terrain", nil).Body))
		s.sleep(g, "linked")
	}
	require.Equal(t, 2, s.Count(`SELECT count(*) FROM blobs`))
	require.Equal(t, len(terrain), s.Count(`SELECT sum(size) FROM chunks`))
}

func TestAnUploadThatMovesHoldsTheDrain(t *testing.T) {
	s := newSite(t)
	g, seat := s.Wake("ann", "home")
	_, err := s.Admin().Archive(t.Context(), seat.CollectionID, wire.Stop{}, 0)
	require.NoError(t, err)
	_, p := oneFile("map")
	for range 4 {
		require.Equal(t, 200, s.call(g, "POST", "folder/chunks?upload="+uuid.NewString(), chunk.Encode([]chunk.Packed{p})).Status)
		s.Advance(15 * time.Second)
	}
	require.Equal(t, wire.Stopping, s.Proxy("home").State)
	s.Advance(20 * time.Second)
	require.False(t, s.AwaitInstance(seat.InstanceID, wire.Stopped).Saved)
}

func TestAnExportCarriesTheFolder(t *testing.T) {
	s := newSite(t)
	region := noise(4, 2<<20)
	s.replace("home", tarOf("a", region, "b", region))
	var export bytes.Buffer
	require.NoError(t, s.Admin().Export(t.Context(), "home", &export))
	require.Less(t, export.Len(), len(region)+100_000)

	damaged := bytes.Clone(export.Bytes())
	damaged[len(damaged)/2]++
	_, err := s.Admin().Import(t.Context(), bytes.NewReader(damaged), client.ImportOptions{Code: "copy"})
	require.ErrorContains(t, err, "damaged")
	require.Equal(t, 1, s.Count(`SELECT count(DISTINCT proxy_id) FROM chunks`))

	_, err = s.Admin().Import(t.Context(), &export, client.ImportOptions{Code: "copy"})
	require.NoError(t, err)
	s.Advance(time.Hour)
	s.Eventually("the import's upload to be collected", func() bool { return s.Count(`SELECT count(*) FROM blobs`) == 2 })
	require.Equal(t, s.folder("home"), s.folder("copy"))
}
