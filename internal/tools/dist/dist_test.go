package main

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/child"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestMain(m *testing.M) { stores.Main(m) }

func printed(t *testing.T, program string, args ...string) string {
	var complaint strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	require.NoError(t, err, complaint.String())
	return string(out)
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// startDev runs `worldtree dev` until the test ends, and points the commands at it.
func startDev(t *testing.T, args ...string) *client.Client {
	log := filepath.Join(t.TempDir(), "log")
	stores := []string{"WORLDTREE_DATABASE_URL=" + stores.Database(t), "WORLDTREE_REDIS_URL=" + stores.Redis(t)}
	dev, err := child.Start(log, stores, "worldtree", append([]string{"dev", "--listen", "127.0.0.1:0"}, args...)...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, dev.Stop()) })
	var greeting []string
	require.NoError(t, dev.Await(t.Context(), func(context.Context) error {
		if greeting = regexp.MustCompile(`(http://\S+)/admin#token=(\S+)\n`).FindStringSubmatch(read(t, log)); greeting == nil {
			return errors.New("it has printed no greeting")
		}
		return nil
	}))
	t.Setenv("WORLDTREE_URL", greeting[1])
	t.Setenv("WORLDTREE_TOKEN", greeting[2])
	return client.New(greeting[1], "")
}

func seat(t *testing.T, c *client.Client, code string) {
	ctx, cancel := context.WithTimeout(t.Context(), child.Timeout)
	defer cancel()
	guest, err := c.Guest(ctx)
	require.NoError(t, err)
	joined, err := c.As(guest.Token).Seat(ctx, code, wire.Join{}, func(wire.Joined) {})
	require.NoError(t, err)
	require.NotEmpty(t, joined.Ticket)
	require.Regexp(t, `^ws://127\.0\.0\.1:\d+$`, joined.Connection.URL)
}

func TestTheArchiveWorksOutsideTheCheckout(t *testing.T) {
	if _, err := exec.LookPath("tar"); err != nil {
		t.Skip("needs tar")
	}
	r, here := release{root: "../../..", out: t.TempDir(), version: "v0.0.0-test", quick: true}, target(runtime.GOOS+"/"+runtime.GOARCH)
	require.NoError(t, run(t.Context(), r, []string{string(here)}))
	sum := fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(read(t, r.archivePath(here)))), filepath.Base(r.archivePath(here)))
	require.Equal(t, sum, read(t, filepath.Join(r.out, "worldtree_v0.0.0-test_checksums.txt")))

	ws, err := filepath.Abs("../../../node_modules/ws")
	require.NoError(t, err)
	printed(t, "tar", "-xf", r.archivePath(here), "-C", r.out)
	unpacked := filepath.Join(r.out, r.name(here))
	t.Chdir(unpacked)
	t.Setenv("PATH", unpacked+string(os.PathListSeparator)+os.Getenv("PATH"))

	t.Run("contents", func(t *testing.T) {
		for _, name := range []string{"LICENSE", "README.md", "examples/mmo.yaml", "docs/link.md"} {
			require.FileExists(t, name)
		}
		require.NoFileExists(t, "examples/examples.go")
		require.Contains(t, read(t, "THIRD_PARTY_LICENSES"), "==== github.com/spf13/cobra: ")
		require.NotContains(t, read(t, "THIRD_PARTY_LICENSES"), "==== github.com/stretchr/testify")
		for name, command := range map[string]string{
			"schemas/worlds.schema.json": "schema worlds", "schemas/worldtree.schema.json": "schema worldtree",
			"completions/worldtree.bash": "completion bash", "completions/_worldtree": "completion zsh",
			"completions/worldtree.fish": "completion fish", "completions/worldtree.ps1": "completion powershell",
		} {
			require.Equal(t, printed(t, "worldtree", strings.Fields(command)...), read(t, name), name)
		}
	})

	t.Run("the SDKs install", func(t *testing.T) {
		for _, name := range []string{"godot/addons/worldtree/plugin.cfg", "unreal/Worldtree/Worldtree.uplugin", "csharp/package.json.meta"} {
			require.FileExists(t, "sdk/"+name)
		}
		if _, err := os.Stat(ws); err != nil {
			t.Skip("ws is not installed; run npm ci")
		}
		t.Chdir(t.TempDir())
		require.NoError(t, os.WriteFile("package.json", []byte("{}"), 0o600))
		// With a copy of the one dependency, no registry is needed.
		printed(t, "npm", "install", "--offline", "--no-audit", "--no-fund", "--install-links", unpacked+"/sdk/worldtree-sdk.tgz", ws)
		require.Equal(t, "function function\n", printed(t, "node", "--input-type=module", "-e", `
			import { Client } from "@worldtree/sdk/client"; import { Server } from "@worldtree/sdk/game";
			console.log(typeof Client, typeof Server)`))
	})

	t.Run("dev", func(t *testing.T) {
		c := startDev(t)
		seat(t, c, "meadow")

		require.Contains(t, printed(t, "worldtree", "version"), "worldtree v0.0.0-test (")
		answer, err := http.Get(c.URL() + "/v1/site")
		require.NoError(t, err)
		defer answer.Body.Close()
		var site wire.Site
		require.NoError(t, json.NewDecoder(answer.Body).Decode(&site))
		require.Equal(t, r.version, site.Version)

		printed(t, "worldtree", "init", "-f", "sky.yaml", "--name", "Sky Realms", "--", "./server", "--headless", "--port={port.game}")
		require.Regexp(t, `proxy +sky-realms +created`, printed(t, "worldtree", "apply", "-f", "sky.yaml", "--dry-run"))

		t.Run("bash", func(t *testing.T) {
			const library = "/usr/share/bash-completion/bash_completion"
			if _, err := os.Stat(library); err != nil {
				t.Skip("needs bash and bash-completion")
			}
			const tab = `source ` + library + `; source completions/worldtree.bash
				COMP_LINE=$1 COMP_POINT=${#1}; read -ra COMP_WORDS <<<"$1"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
				__start_worldtree; printf '%s' "${COMPREPLY[*]}"`
			for line, want := range map[string]string{"play mea": "meadow", "token --role ad": "admin", "apply -f sk": "sky.yaml"} {
				require.Equal(t, want, printed(t, "bash", "--norc", "-c", tab, "bash", "worldtree "+line))
			}
		})
	})

	t.Run("init", func(t *testing.T) {
		require.Contains(t, printed(t, "worldtree", "init"), "worldtree dev -f worlds.yaml\n")
		seat(t, startDev(t, "-f", "worlds.yaml"), "my-game")
	})
}

func TestAZipHoldsItsFiles(t *testing.T) {
	var packed bytes.Buffer
	require.NoError(t, packZip(&packed, "top", time.Now(), []file{{"worldtree.exe", []byte("MZ"), true}, {"docs/a.md", []byte("a"), false}}))
	archive, err := zip.NewReader(bytes.NewReader(packed.Bytes()), int64(packed.Len()))
	require.NoError(t, err)
	for name, want := range map[string]string{"top/worldtree.exe": "MZ", "top/docs/a.md": "a"} {
		got, err := fs.ReadFile(archive, name)
		require.NoError(t, err)
		require.Equal(t, want, string(got))
	}
}

func TestWhatARunLeavesIsNotShipped(t *testing.T) {
	r := release{root: t.TempDir()}
	kept := []string{"LICENSE", "README.md", "docs/a.md", "examples/a.yaml", "schemas/a.json", "sdk/a.cs"}
	for _, name := range append([]string{"examples/.worldtree/secret", "examples/run/a.log", "examples/.env"}, kept...) {
		require.NoError(t, replace(filepath.Join(r.root, name), nil))
	}
	names, err := r.sourceNames(t.Context())
	require.NoError(t, err)
	require.Equal(t, kept, names)
}

func TestMistakesAreFoundBeforeAnyBuild(t *testing.T) {
	r := release{root: t.TempDir(), out: filepath.Join(t.TempDir(), "dist"), version: "v1"}
	require.ErrorContains(t, run(t.Context(), r, []string{"linux/amd64,linux/386"}), "choose from linux/amd64 ")
	require.ErrorContains(t, run(t.Context(), r, nil), "the repository's root")
	r.version = "1 beta"
	require.ErrorContains(t, run(t.Context(), r, nil), "is not a version")
	require.NoDirExists(t, r.out)
}
