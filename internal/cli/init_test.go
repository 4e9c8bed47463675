package cli_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
)

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestInitKeepsTextAsText(t *testing.T) {
	manager(t)
	command := []string{
		`C:\Program Files\Sky\new server.exe`, "--port={port.game}", "-log", "a: b", "a #b", "a, b]", "it's", `"`, "", " ", "null", "No", "~",
		"007", "1e3", "*a", "&a", "!a", "-", "--", "---", "<<", "$NAME", "two\nlines\r\n", "\ttab", "\x1b[2J", "\u2028\u0085\u00a0\ufeff", "🌲",
	}
	for name, code := range map[string]string{
		"Sky: Realms #2": "sky-realms-2", "null": "null", "007": "007", "世界": "game", " $CODE's ": "code-s",
		strings.Repeat("ab ", 30): strings.Repeat("ab-", 9) + "ab",
	} {
		got := run(t, "", append([]string{"init", "-f", "-", "--name", name, "--port", "9000/TCP", "--"}, command...)...)
		require.Equal(t, 0, got.code, got.errOut)
		w, err := config.ParseWorlds("stdout", []byte(got.out))
		require.NoError(t, err)
		require.NoError(t, w.CheckReferences(nil, nil))
		require.Equal(t, command, w.Builds[0].Command)
		require.Equal(t, 9000, w.Builds[0].Ports["game"].Number)
		require.Equal(t, []string{name, code}, []string{w.Proxies[0].Name, w.Proxies[0].Code})
	}
	require.NoFileExists(t, "worlds.schema.json")
}

func TestInitsCommentedKeysWork(t *testing.T) {
	manager(t)
	commented := regexp.MustCompile(`(?m)^( +)# ([a-z_]+: |- )`)
	text := run(t, "", "init", "-f", "-", "--", "./server").out
	require.Greater(t, len(commented.FindAllString(text, -1)), 10)
	_, err := config.ParseWorlds("stdout", []byte(commented.ReplaceAllString(text, "$1$2")))
	require.NoError(t, err)
}

func TestInitOverwritesNothing(t *testing.T) {
	manager(t)
	require.NoError(t, os.Mkdir("my game", 0o700))
	path, schema := filepath.Join("my game", "worlds.yaml"), filepath.Join("my game", "worlds.schema.json")
	got := run(t, "", "init", "-f", path, "--", "./absent")
	require.Contains(t, got.out, " dev -f '"+path+"'\n")
	require.Contains(t, got.errOut, "The program ./absent cannot be run")
	first := read(t, path)
	require.True(t, strings.HasPrefix(first, "# yaml-language-server: $schema=./worlds.schema.json\n"))
	require.Equal(t, run(t, "", "schema", "worlds").out, read(t, schema))

	got = run(t, "", "init", "-f", path)
	require.Equal(t, 1, got.code)
	require.Contains(t, got.errOut, "exists already")
	require.Equal(t, first, read(t, path))

	require.NoError(t, os.WriteFile(schema, []byte("{}"), 0o600))
	got = run(t, "", "init", "-f", filepath.Join("my game", "other.yaml"))
	require.Equal(t, 0, got.code)
	require.Contains(t, got.errOut, "not this version's")
	require.Equal(t, "{}", read(t, schema))
}

func TestInitWrapsAStockGame(t *testing.T) {
	manager(t)
	got := run(t, "", "init", "--game", "OpenTTD")
	require.Equal(t, 0, got.code, got.errOut)
	require.Regexp(t, `(?s) check-game -f worlds.yaml\n.* dev -f worlds.yaml\n$`, got.out)
	require.Contains(t, read(t, "worlds.yaml"), "code: openttd\n    name: OpenTTD\n")
	got = run(t, "", "init", "-f", "-", "--game", "minetest", "--name", "Sky Realms")
	require.Contains(t, got.out, "code: sky-realms\n    name: Sky Realms\n")
}

func TestInitWritesNothingAfterAMistake(t *testing.T) {
	manager(t)
	for line, says := range map[string]string{
		"init ./server":                     "after --",
		"init sky -- ./server":              "after --name",
		"init --game doom":                  "choose from agones, minetest, openttd",
		"init --game agones":                "put it after --",
		"init --game minetest -- ./server":  "has its own command",
		"init --game minetest --port 1":     "remove --port",
		"init --name=":                      "--name is missing",
		"init --name=a\x1bb":                "control character",
		"init --port 70000 -- ./server":     "such as 7777/udp",
		"init --port 9000":                  "the demo speaks TCP",
		"init -- ./server --port={port.gm}": "{port.game}",
		"init -- ./\xff":                    "UTF-8",
		"init -f absent/worlds.yaml":        "with -f",
		"init -f worlds.schema.json":        "with -f",
		"schema world":                      "worlds or worldtree",
	} {
		got := run(t, "", strings.Fields(line)...)
		require.NotZero(t, got.code, line)
		require.Contains(t, got.errOut, says, line)
		left, err := os.ReadDir(".")
		require.NoError(t, err)
		require.Empty(t, left, line)
	}
}
