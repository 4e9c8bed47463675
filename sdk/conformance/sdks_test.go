// Package conformance_test runs one list of cases through every SDK, against a real manager.
package conformance_test

import (
	"context"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/cli"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// TestMain also lets the test binary be worldtree, and the Go SDK's driver.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 1 && slices.Contains([]string{"wrap", "check-game"}, os.Args[1]):
		syscall.Exit(cli.Run(cli.WithSignals(context.Background()), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	case len(os.Args) > 1 && os.Args[1] == "drive":
		if err := game.Run(context.Background(), driveGo); err != nil {
			log.Fatal(err)
		}
	default:
		stores.Main(m)
	}
}

func conform(t *testing.T, sdk string, wrapped bool, command ...string) {
	t.Run(map[bool]string{false: "on the link", true: "under the wrapper"}[wrapped], func(t *testing.T) {
		t.Parallel()
		s := newSite(t, command, wrapped)
		for _, c := range cases {
			if c.except != sdk && !t.Run(c.name, func(t *testing.T) { c.run(t, s) }) {
				return
			}
		}
	})
}

func TestGo(t *testing.T) {
	t.Parallel()
	conform(t, "go", false, os.Args[0], "drive")
	conform(t, "go", true, os.Args[0], "drive")
}

func TestTypeScript(t *testing.T) {
	t.Parallel()
	need(t, "node")
	if _, err := os.Stat("../../node_modules/ws"); err != nil {
		t.Skip("ws is not installed; run npm ci")
	}
	conform(t, "typescript", false, "node", abs(t, "testdata/driver.mjs"))
	conform(t, "typescript", true, "node", abs(t, "testdata/driver.mjs"))
}

func TestGodot(t *testing.T) {
	t.Parallel()
	if version, _ := exec.Command("godot", "--headless", "--version").Output(); !strings.HasPrefix(string(version), "4.") {
		t.Skip("needs Godot 4 on PATH as godot; on Debian, sdk/godot/unpack-godot.sh gets one")
	}
	dir := copies(t, "godot/addons", "godot/project.godot", "conformance/testdata/driver.gd")
	godot := []string{"godot", "--headless", "--no-header", "--text-driver", "Dummy", "--path", dir + "/godot"}
	run(t, dir, append(godot, "--import")...)
	godot = append(godot, "--script", dir+"/conformance/testdata/driver.gd")
	conform(t, "godot", false, godot...)
	conform(t, "godot", true, godot...)
}

func TestCSharp(t *testing.T) {
	t.Parallel()
	need(t, "dotnet")
	dir := copies(t, "csharp", "conformance/testdata/csharp")
	// The source of packages is a folder with none: the SDK needs none.
	run(t, dir, "dotnet", "build", "conformance/testdata/csharp/All.slnx", "--source", t.TempDir(), "--disable-build-servers",
		"-m:1", "-p:OutDir="+dir+"/bin/")
	conform(t, "csharp", true, "dotnet", dir+"/bin/Driver.dll")
	playExample(t, dir, "../csharp/Dotnet~/worlds.yaml", "dotnet", "bin/Player.dll")
}

func TestCpp(t *testing.T) {
	t.Parallel()
	need(t, "c++")
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(dir+"/bin", 0o700))
	for _, source := range []string{"example/server.cpp", "example/player.cpp", "../conformance/testdata/driver.cpp"} {
		program := strings.TrimSuffix(filepath.Base(source), ".cpp")
		run(t, "../unreal", "c++", "@compile_flags.txt", "-fsanitize=address", source, "-o", dir+"/bin/"+program)
	}
	conform(t, "cpp", true, dir+"/bin/driver")
	playExample(t, dir, "../unreal/example/worlds.yaml", dir+"/bin/player")
}

func TestTheManualsServerPassesCheckGame(t *testing.T) {
	t.Parallel()
	need(t, "node")
	checkGame(t, "../../examples/local-api", "worlds.yaml")
	server, err := os.ReadFile("../../examples/local-api/server.mjs")
	require.NoError(t, err)
	manual, err := os.ReadFile("../../docs/local-api.md")
	require.NoError(t, err)
	require.Contains(t, string(manual), string(server))
}

// Unity ignores whatever has no .meta in a package from git, and warns of a .meta that has no file.
func TestTheUnityPackageHasItsMetaFiles(t *testing.T) {
	names, _ := filepath.Glob("../csharp/*[^~]")
	runtime, _ := filepath.Glob("../csharp/Runtime/*")
	seen := map[string]bool{}
	for _, name := range append(names, runtime...) {
		if of, isMeta := strings.CutSuffix(name, ".meta"); isMeta {
			_, err := os.Stat(of)
			require.NoError(t, err)
			continue
		}
		meta, err := os.ReadFile(name + ".meta")
		require.NoError(t, err)
		require.Regexp(t, `(?m)^guid: [0-9a-f]{32}$`, string(meta))
		require.False(t, seen[string(meta)], "%s has another's guid", name)
		seen[string(meta)] = true
	}
	require.Greater(t, len(seen), 10)
}

func checkGame(t *testing.T, dir, worlds string) {
	require.Contains(t, run(t, dir, os.Args[0], "check-game", "--protocol", "line", "-f", worlds), "All 14 steps passed")
}

// playExample has an example's server checked, and its player find their gold again after the world has slept.
func playExample(t *testing.T, dir, worlds string, player ...string) {
	t.Run("the example passes check-game", func(t *testing.T) {
		t.Parallel()
		checkGame(t, dir, abs(t, worlds))
	})
	t.Run("the example is played", func(t *testing.T) {
		t.Parallel()
		yaml, err := os.ReadFile(worlds)
		require.NoError(t, err)
		w := newWorld(t, strings.Replace(string(yaml), "bin/", dir+"/bin/", 1))
		play := slices.Concat([]string{"env", "WORLDTREE_URL=" + w.URL, "WORLDTREE_TOKEN=" + w.Token(auth.Player, "ann")}, player, []string{"mine"})
		for _, gold := range []string{"1", "2"} {
			require.Regexp(t, `^mine: The Mine, sleeping\n(waiting: .*\n)*welcome ann\ngold `+gold+`\n$`, run(t, dir, play...))
			w.Archive("mine")
			w.AwaitProxy("mine", wire.Sleeping)
		}
	})
}

func need(t *testing.T, program string) {
	if _, err := exec.LookPath(program); err != nil {
		t.Skipf("%s is not on PATH", program)
	}
}

func abs(t *testing.T, path string) string {
	path, err := filepath.Abs(path)
	require.NoError(t, err)
	return path
}

// copies returns a folder with some of what sdk/ has, since builds write beside their sources.
func copies(t *testing.T, paths ...string) string {
	dir := t.TempDir()
	for _, path := range paths {
		to := filepath.Dir(filepath.Join(dir, path))
		require.NoError(t, os.MkdirAll(to, 0o700))
		run(t, "..", "cp", "-r", path, to)
	}
	return dir
}

func run(t *testing.T, dir string, command ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+t.TempDir(),
		// dotnet is to call no other host, and needs no ICU.
		"DOTNET_CLI_TELEMETRY_OPTOUT=1", "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=true", "DOTNET_GENERATE_ASPNET_CERTIFICATE=false",
		"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", "DOTNET_TieredPGO=0")
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", command, output)
	return string(output)
}
