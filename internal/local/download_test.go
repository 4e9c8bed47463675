//go:build unix

package local_test

import (
	"archive/zip"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/local"
)

// The repository here serves stand-ins for the programs, and the test sees that they are run.
func TestPostgresIsDownloadedOnce(t *testing.T) {
	source := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(source, "bin"), 0o755))
	for name, says := range map[string]string{"postgres": "postgres (PostgreSQL) 17.5'", "initdb": "the download ran'; exit 1"} {
		require.NoError(t, os.WriteFile(filepath.Join(source, "bin", name), []byte("#!/bin/sh\necho '"+says+"\n"), 0o755))
	}
	archive, err := exec.Command("tar", "-cJf", "-", "-C", source, "bin").Output()
	require.NoError(t, err)
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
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
	defer mirror.Close()
	cache, err := os.MkdirTemp("", "cache")
	require.NoError(t, err)
	defer os.RemoveAll(cache)
	require.NoError(t, os.Chmod(cache, 0o755))
	t.Setenv("WORLDTREE_POSTGRES_MIRROR", mirror.URL)
	t.Setenv("WORLDTREE_CACHE", cache)

	for range 2 {
		_, err = local.StartPostgres(t.Context(), local.PostgresOptions{Dir: t.TempDir(), Programs: []string{}})
		require.ErrorContains(t, err, "the download ran")
		mirror.Close()
	}
}
