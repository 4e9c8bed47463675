package schemas_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/worldtree/worldtree/internal/cli/starter"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/schemas"
)

// file is one of the two YAML files, with its two judges.
type file struct {
	schema *jsonschema.Schema
	parse  func(text []byte) (any, error)
}

func files(t *testing.T) (worlds, worldtree file) {
	compile := func(text []byte) *jsonschema.Schema {
		document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		require.NoError(t, err)
		compiler := jsonschema.NewCompiler()
		require.NoError(t, compiler.AddResource("schema.json", document))
		schema, err := compiler.Compile("schema.json")
		require.NoError(t, err)
		return schema
	}
	worlds = file{compile(schemas.Worlds), func(text []byte) (any, error) { return config.ParseWorlds("file", text) }}
	worldtree = file{compile(schemas.Worldtree), func(text []byte) (any, error) { return config.Parse("file", text) }}
	return worlds, worldtree
}

func (f file) judge(t *testing.T, text []byte) (bySchema, byParser error) {
	var value any
	require.NoError(t, yaml.Unmarshal(text, &value))
	_, byParser = f.parse(text)
	return f.schema.Validate(value), byParser
}

func (f file) accepts(t *testing.T, text []byte) {
	bySchema, byParser := f.judge(t, text)
	require.NoError(t, byParser)
	require.NoError(t, bySchema)
}

func TestEveryExampleIsValid(t *testing.T) {
	worlds, worldtree := files(t)
	var seen []string
	for _, root := range []string{"testdata", "../examples", "../deploy/compose"} {
		require.NoError(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			name, f := entry.Name(), worlds
			switch {
			case name == "node_modules":
				return fs.SkipDir
			case name == "worldtree.yaml":
				f = worldtree
			case name != "worlds.yaml" && (filepath.Ext(name) != ".yaml" || filepath.Base(filepath.Dir(path)) != "examples"):
				return nil
			}
			seen = append(seen, filepath.ToSlash(path))
			text, err := os.ReadFile(path)
			t.Run(path, func(t *testing.T) { f.accepts(t, text) })
			return err
		}))
	}
	require.Subset(t, seen, []string{"testdata/worlds.yaml", "testdata/worldtree.yaml", "../examples/mmo.yaml", "../examples/hosts/worldtree.yaml"})

	text, err := starter.Game{Name: "007", Command: []string{"./server", "7"}}.Worlds()
	require.NoError(t, err)
	worlds.accepts(t, text)
	for _, game := range []starter.Game{{Stock: "minetest"}, {Stock: "openttd"}, {Stock: "agones", Command: []string{"a"}}} {
		game.Name = "a"
		text, err := game.Worlds()
		require.NoError(t, err)
		worlds.accepts(t, text)
	}
}

func TestBothRefuseAMistake(t *testing.T) {
	worlds, worldtree := files(t)
	// Each mistake replaces some text of a file that both accept.
	for name, c := range map[string]struct {
		file     file
		mistakes [][2]string
	}{
		"worlds.yaml": {worlds, [][2]string{
			{"profiles:", "profils:"},
			{"x-zone:", "zone:"},
			{"warm: 0", "wram: 0"},
			{"warm: 0", "warm: some"},
			{"warm: 0", "warm: 1.5"},
			{"warm: 0", "revision: 1"},
			{"sdk: none", "sdk: steam"},
			{"sdk: none", "client: unity"},
			{"sdk: none", "archive: {url: 'https://example.com/a.zip'}"},
			{"[worldtree, demo]", "worldtree demo"},
			{"7777/udp", "7777/sctp"},
			{"beacon: 12345", "beacon: 70000"},
			{"WORKERS: 4", "WORKERS: [4]"},
			{"period: 5s", "perod: 5s"},
			{"{name: pool, ", "{"},
			{"protocol: minecraft", "protocol: quake"},
			{"protocol: minecraft", "port: game"},
			{"signal: INT", "signal: KILL"},
			{"folder: {", "folder: # {"},
			{"idle: 5m", "idle: 5"},
			{"idle: 5m", "idle: 5 minutes"},
			{"idle: 5m", "idle: -5m"},
			{"    build: demo\n", ""},
			{"kind: dungeon", "kind: raid"},
			{", max_players: 5", ""},
			{"open: false", "open: maybe"},
			{"code: main, ", ""},
			{"hosts: [big-*]", "host: big"},
		}},
		"worldtree.yaml": {worldtree, [][2]string{
			{"providers:", "x-providers:"},
			{"kind: process", "kind: docker"},
			{"kind: process, ", ""},
			{"dir: ./run", "namespace: games"},
			{"namespace: games", "dir: ./run"},
			{"host_timeout:", "timeout:"},
			{"7500-7999", "7500..7999"},
			{"guests:", "guest:"},
			{"HS256", "none"},
			{"algorithm: HS256, ", ""},
			{"secret_env: NAKAMA_KEY", "secret: NAKAMA_KEY"},
			{", secret_env: HOOK_KEY", ""},
			{"collection.*", "player.*"},
			{"link_timeout: 60s", "link_timeout: 60"},
			{"cors_origins: []", "cors_origins: https://example.com"},
			{"cors_origins: []", "limits: {joins: many}"},
			{"1.5GiB", "lots"},
			{"1.5GiB", "256"},
			{"90d", "6m"},
		}},
	} {
		text, err := os.ReadFile(filepath.Join("testdata", name))
		require.NoError(t, err)
		for _, m := range c.mistakes {
			require.Contains(t, string(text), m[0])
			bySchema, byParser := c.file.judge(t, bytes.Replace(text, []byte(m[0]), []byte(m[1]), 1))
			require.Error(t, bySchema, "the schema accepts %q for %q", m[1], m[0])
			require.Error(t, byParser, "the parser accepts %q for %q", m[1], m[0])
		}
	}
}

// An editor fills defaults in, so doing that must change nothing.
func TestDefaultsAreTheParsers(t *testing.T) {
	worlds, worldtree := files(t)
	for text, f := range map[string]file{
		`{builds: [{name: b, command: [b], ports: {b: 2}},
		  {name: w, command: [w], ports: {w: 2}, wrap: {ready: {log: a}, stop: {console: a}, folder: {}}}],
		  proxies: [{code: b, name: b, profile: b}],
		  profiles: [{name: b, build: b, zones: [{name: z, max_players: 2, min_shards: 3}]}]}`: worlds,
		`{providers: [{name: p, kind: process}, {name: q, kind: agones}, {name: r, kind: hosts}],
		  auth: {issuers: [{name: i, algorithm: RS256, jwks_url: "https://example.com", issuer: i, audience: a}]},
		  limits: {}, saves: {}, shutdown: {}, retention: {}}`: worldtree,
	} {
		var value any
		require.NoError(t, yaml.Unmarshal([]byte(text), &value))
		require.Greater(t, fill(f.schema, value), 10)
		filled, err := json.Marshal(value)
		require.NoError(t, err)
		f.accepts(t, filled)

		var read []string
		for _, text := range [][]byte{[]byte(text), filled} {
			parsed, err := f.parse(text)
			require.NoError(t, err)
			encoded, err := json.Marshal(parsed)
			require.NoError(t, err)
			read = append(read, string(encoded))
		}
		require.JSONEq(t, read[0], read[1])
	}
}

// fill gives a value the defaults of its schema, and counts them.
func fill(s *jsonschema.Schema, value any) (filled int) {
	switch value := value.(type) {
	case []any:
		for _, entry := range value {
			filled += fill(s.Items.(*jsonschema.Schema), entry)
		}
	case map[string]any:
		keys := map[string]*jsonschema.Schema{}
		for _, kind := range s.AllOf {
			if kind.If.Validate(value) == nil {
				maps.Copy(keys, kind.Then.Properties)
			}
		}
		maps.Copy(keys, s.Properties)
		for key, property := range keys {
			if given, ok := value[key]; ok {
				filled += fill(property, given)
			} else if property.Default != nil {
				value[key] = *property.Default
				filled++
			}
		}
	}
	return filled
}
