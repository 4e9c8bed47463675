//go:build unix

package localdb_test

import (
	"archive/zip"
	"crypto/rand"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/localdb"
)

const (
	saysItsVersion = "echo 'postgres (PostgreSQL) 17.5'"
	ran            = "the download ran"
)

// standIns packs scripts in the programs' place. Its initdb fails with the text of a file that is packed after it.
func standIns(t *testing.T, postgres string) []byte {
	source, padding := t.TempDir(), make([]byte, 256<<10)
	_, _ = rand.Read(padding)
	for path, text := range map[string]string{
		"bin/postgres": "#!/bin/sh\n" + postgres, "bin/initdb": "#!/bin/sh\ncat \"${0%/*}/../share/text\"; exit 1",
		"lib/padding": string(padding), "share/text": ran,
	} {
		require.NoError(t, os.MkdirAll(filepath.Join(source, filepath.Dir(path)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(source, path), []byte(text), 0o755))
	}
	archive, err := exec.Command("tar", "-cJf", "-", "-C", source, "bin", "lib", "share").Output()
	require.NoError(t, err)
	return archive
}

// mirror makes downloads come from a repository that has the archive.
func mirror(t *testing.T, archive []byte) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, ".jar") {
			http.NotFound(w, r)
			return
		}
		jar := zip.NewWriter(w)
		defer jar.Close()
		if file, err := jar.Create("postgres.txz"); err == nil {
			_, _ = file.Write(archive)
		}
	}))
	t.Cleanup(server.Close)
	t.Setenv("WORLDTREE_POSTGRES_MIRROR", server.URL)
	return server
}

// newCache names a folder that does not exist yet, where any user can reach it.
func newCache(t *testing.T) string {
	parent, err := os.MkdirTemp("", "cache")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(parent) })
	require.NoError(t, os.Chmod(parent, 0o755))
	cache := filepath.Join(parent, "new", "cache")
	t.Setenv("WORLDTREE_CACHE", cache)
	return cache
}

func startDownloaded(t *testing.T) error {
	_, err := localdb.StartPostgres(t.Context(), localdb.PostgresOptions{Dir: t.TempDir(), Programs: []string{}})
	return err
}

func TestPostgresIsDownloadedOnceUnderAnyUmask(t *testing.T) {
	newCache(t)
	archive := standIns(t, saysItsVersion)
	mirror(t, archive)
	defer syscall.Umask(syscall.Umask(0o077))
	require.ErrorContains(t, startDownloaded(t), ran)
	mirror(t, standIns(t, "exit 1"))
	require.ErrorContains(t, startDownloaded(t), ran)
}

func TestAPartialDownloadIsNotKept(t *testing.T) {
	cache, archive := newCache(t), standIns(t, saysItsVersion)
	mirror(t, archive[:len(archive)*3/4])
	require.ErrorContains(t, startDownloaded(t), "unable to extract")
	left, err := os.ReadDir(cache)
	require.NoError(t, err)
	require.Empty(t, left)
	server := mirror(t, archive)
	require.ErrorContains(t, startDownloaded(t), ran)

	// What an earlier release left has no mark. It serves without a network, and is replaced with one.
	marks, _ := filepath.Glob(filepath.Join(cache, "*", "complete"))
	require.Len(t, marks, 1)
	require.NoError(t, os.Remove(marks[0]))
	server.Close()
	require.ErrorContains(t, startDownloaded(t), ran)
	require.NoError(t, os.RemoveAll(filepath.Join(filepath.Dir(marks[0]), "share")))
	mirror(t, archive)
	require.ErrorContains(t, startDownloaded(t), ran)
}

func TestADownloadThatCannotRunSaysWhy(t *testing.T) {
	cache := newCache(t)
	mirror(t, standIns(t, "echo 'libxml2.so.2: cannot open shared object file' >&2; exit 127"))
	require.ErrorContains(t, startDownloaded(t), "libxml2.so.2")
	require.ErrorContains(t, startDownloaded(t), "delete "+cache)
}
