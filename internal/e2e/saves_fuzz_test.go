package e2e_test

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	soundManifest = `{"format":"worldtree-export","version":1,"proxy":{"name":"Moved","profile":"plain"},"data":"eyJhIjoxfQ=="}`
	soundRules    = `[{"rule":"ban","player":"eve","reason":"cheats","created_at":"2026-01-02T03:04:05Z"}]`
	soundEntry    = `{"scope":"world","key":"k","revision":1,"size":SIZE,"sha256":"SUM"}`
)

// FuzzImportArchive takes any bytes for an export.
func FuzzImportArchive(f *testing.F) {
	whole := packExport(soundManifest, soundRules, soundEntry, `{"gold":1}`)
	for _, seed := range [][]byte{nil, whole, whole[:700], whole[:len(whole)-2048], bytes.Replace(whole, []byte("gold"), []byte("lead"), 1)} {
		f.Add(seed)
	}
	w := newFuzzWorld(f, worldtest.Plain, worldtest.Auto())
	f.Fuzz(func(t *testing.T, file []byte) {
		w.begin(t)
		w.tryImport(t, file)
	})
}

// FuzzImportContents gets past the checksums, which stop most of FuzzImportArchive's inputs.
func FuzzImportContents(f *testing.F) {
	for _, entry := range []string{
		soundEntry,
		`{"scope":"zone","key":"k","revision":9007199254740992,"binary":true,"size":SIZE,"sha256":"SUM"}`,
		`{"scope":"player","key":"ada","character":"mage","revision":3,"area":"main","positions":{"main":"[1,\"\\u0000\"]"},"size":SIZE,"sha256":"SUM"}`,
		`{"scope":"player","key":"ada","positions":null}`,
		`{"scope":"world","key":"k","character":"mage","revision":0,"size":SIZE,"sha256":"SUM"}`,
		`{"scope":"world","key":"k","revision":1,"binary":true,"size":-1}`,
	} {
		f.Add(soundManifest, soundRules, entry, `{"z":18446744073709551617,"a":"\u0000"}`)
		f.Add(soundManifest, "[]", entry, "\"\xff\"")
	}
	f.Add(soundManifest, "null", strings.Replace(soundEntry, `"size"`, `"binary":true,"size"`, 1), "")
	f.Add(strings.Replace(soundManifest, "eyJhIjoxfQ==", "eyJhIjoi/yJ9", 1), soundRules, soundEntry, "1") // data that is not UTF-8
	f.Add(strings.Replace(soundManifest, `"plain"`, `"plain","owner":"eve","max_players":3,"always_on":true,"password":"p"`, 1), soundRules, soundEntry, "1")
	for _, time := range []string{"0000-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59"} {
		f.Add(soundManifest, strings.Replace(soundRules, "2026-01-02T03:04:05Z", time, 1), soundEntry, "1")
	}
	f.Add(soundManifest, `[{"rule":"other","player":"eve"},{"rule":"allow","player":"\u0000"}]`, soundEntry, "1")
	w := newFuzzWorld(f, worldtest.Plain, worldtest.Auto())
	f.Fuzz(func(t *testing.T, manifest, rules, entry, data string) {
		w.begin(t)
		w.tryImport(t, packExport(manifest, rules, entry, data))
	})
}

// packExport makes an export of one save, and puts the data's size and checksum for SIZE and SUM in its entry.
func packExport(manifest, rules, entry, data string) []byte {
	described := strings.NewReplacer("SIZE", strconv.Itoa(len(data)), "SUM", fmt.Sprintf("%x", sha256.Sum256([]byte(data)))).Replace(entry)
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	add := func(name, text string) { // a buffer takes everything
		_ = archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(text))})
		_, _ = io.WriteString(archive, text)
	}
	add("worldtree.json", manifest)
	add("rules/1.json", rules)
	if add("saves/1.json", described); strings.Contains(entry, "SUM") {
		add("saves/1.data", data)
	}
	add("end.json", fmt.Sprintf(`{"sha256":"%x"}`, sha256.Sum256([]byte(manifest+rules+described))))
	_ = archive.Close()
	return out.Bytes()
}

// tryImport requires that a refused file leaves nothing, and that an accepted one makes a world that can be read and moved on unchanged.
func (w *fuzzWorld) tryImport(t *testing.T, file []byte) {
	admin := w.Token(auth.Admin, "admin")
	const rows = `SELECT (SELECT count(*) FROM game_server_proxies) + (SELECT count(*) FROM saves) + (SELECT count(*) FROM blobs) + (SELECT count(*) FROM access_rules)`
	before := w.Count(rows)
	code := fmt.Sprint("moved", before)
	if !accepted(t, w.Do("POST", "/v1/proxies/import?code="+code+"a", admin, file), wire.Invalid, wire.TooLarge) {
		require.Equal(t, before, w.Count(rows))
		return
	}
	export := func(code string) []byte {
		for _, page := range []string{"", "/bans", "/allowed"} {
			accepted(t, w.Do("GET", "/v1/proxies/"+code+page, admin, nil))
		}
		r := w.Do("GET", "/v1/proxies/"+code+"/export", admin, nil)
		require.Equal(t, 200, r.Status, "%s", r.Body)
		accepted(t, w.Do("DELETE", "/v1/proxies/"+code, admin, nil))
		return r.Body
	}
	first := export(code + "a")
	accepted(t, w.Do("POST", "/v1/proxies/import?code="+code+"b", admin, first))
	require.Equal(t, exportedFiles(t, first, code+"a"), exportedFiles(t, export(code+"b"), code+"b"))

	// A game's WebSocket library hangs up on text that is not UTF-8.
	var data []byte
	require.NoError(t, w.DB.QueryRow(t.Context(), `SELECT coalesce(string_agg(s.data, ' '), '') FROM saves s JOIN game_server_proxies p ON p.id = s.proxy_id WHERE p.code = $1`, code+"a").Scan(&data))
	require.True(t, utf8.Valid(data), "%q", data)
}

// exportedFiles leaves out the world's code, and the checksum that covers it.
func exportedFiles(t *testing.T, file []byte, code string) map[string]string {
	files := map[string]string{}
	for archive := tar.NewReader(bytes.NewReader(file)); ; {
		header, err := archive.Next()
		require.NoError(t, err)
		if header.Name == "end.json" {
			return files
		}
		text, err := io.ReadAll(archive)
		require.NoError(t, err)
		files[header.Name] = strings.Replace(string(text), `"code":"`+code+`"`, "", 1)
	}
}
