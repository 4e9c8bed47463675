package config_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func sample(t testing.TB, pairs ...string) string { return edited(t, "testdata/worlds.yaml", pairs...) }

// edited returns a file after replacing pairs of old and new text.
func edited(t testing.TB, path string, pairs ...string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	for i := 0; i < len(pairs); i += 2 {
		require.Contains(t, string(data), pairs[i])
	}
	return strings.NewReplacer(pairs...).Replace(string(data))
}

func parse(t *testing.T, text string) *config.Worlds {
	t.Helper()
	w, err := config.ParseWorlds("w.yaml", []byte(text))
	require.NoError(t, err)
	return w
}

func refuse(text string) error {
	_, err := config.ParseWorlds("w.yaml", []byte(text))
	return err
}

func TestWorldsDefaults(t *testing.T) {
	require.Equal(t, world.Worlds{
		Builds: []providers.Build{{
			Name: "demo", Command: []string{"worldtree", "demo", "--port={port.game}"},
			Env:   map[string]string{"LOG_LEVEL": "info", "WORKERS": "04", "DEBUG": "yes"},
			Ports: map[string]providers.Port{"game": {Number: 7777, Protocol: "udp"}, "beacon": {Number: 12345, Protocol: "tcp"}},
			SDK:   "none", InstancesPerContainer: 1, URL: "{host}:{port.game}",
		}},
		Profiles: []world.Profile{{
			Name: "highlands", Build: "demo", PlayerCreated: true, Maps: []string{"Cloudspire", "Tundra"},
			SeatHold: wire.Duration(2 * time.Minute), StartTimeout: wire.Duration(3 * time.Minute), Drain: wire.Duration(30 * time.Second),
			Zones: []world.Zone{
				{Name: "cloudspire", Kind: "area", Map: "Cloudspire", MaxPlayers: 40, SoftCap: 30, MinShards: 2, MaxShards: 2, Open: true},
				{Name: "bluffs", Kind: "area", Map: "bluffs", MaxPlayers: 40, MaxShards: 1},
				{Name: "crypt", Kind: "dungeon", Map: "crypt", MaxPlayers: 5, Open: true},
			},
		}},
		Proxies: []wire.NewProxy{{
			Code: "main", Name: "Île d'Or 🌲", Profile: "highlands", Password: "007", Public: new(false),
			Data: []byte(`{"z":123456789012345678901234567890,"a":[1.50,null,"<b>"]}`),
		}},
	}, parse(t, sample(t)).Worlds)
	require.Equal(t, 5*time.Minute, parse(t, sample(t, "idle: 0s", "")).Profiles[0].Idle.Std())
	require.Equal(t, "{host}:{port.web}", parse(t, "builds: [{name: a, image: a, ports: {web: 80/tcp}}]").Builds[0].URL)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	encode := func(e encoding.Encoding) string {
		text, err := e.NewEncoder().String(sample(t, "\n", "\r\n"))
		require.NoError(t, err)
		return text
	}
	for name, text := range map[string]string{
		"BOM":         "\ufeff" + sample(t),
		"CR":          sample(t, "\n", "\r"),
		"UTF-16LE":    encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)),
		"UTF-16BE":    encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM)),
		"two BOMs":    "\ufeff\ufeff" + sample(t),
		"markers":     "---\n" + sample(t) + "---\n# the end\n",
		"idle tabs":   sample(t, "profiles:", "\t\n\t# note\nprofiles:"),
		"letter case": sample(t, "name:", "Name:", "dungeon", "DUNGEON", "/udp", "/UDP", "true", "Yes", "false", "OFF"),
		"numbers":     sample(t, "40", `"40"`, "cap: 30", "cap: 30.0", "shards: 2", "shards: 02"),
		"merge":       "x-big: &big {max_players: 40, open: true}\n" + sample(t, "bluffs, max_players: 40", "bluffs, <<: [*big]"),
	} {
		t.Run(name, func(t *testing.T) { require.Equal(t, parse(t, sample(t)).Worlds, parse(t, text).Worlds) })
	}
	w := parse(t, "\t{\n\t\"proxies\":[{\"code\":\"a\",\"profile\":\"p\",\"map\":null,\"name\":\"\\ud83c\\udf32\\/\\\\ud83c\"}]}")
	require.Equal(t, `🌲/\ud83c`, w.Proxies[0].Name)
}

func TestOtherEncodingsAreRefusedWithTheRemedy(t *testing.T) {
	for _, e := range []encoding.Encoding{
		unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM),
		utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
	} {
		text, err := e.NewEncoder().String(sample(t))
		require.NoError(t, err)
		requireOne(t, refuse(text), "save it as UTF-8")
	}
	// A mark does not turn a wrong byte into U+FFFD.
	requireOne(t, refuse("\ufeff"+sample(t, "Î", "\xce")), ":22: the file is not valid UTF-8")
}

func TestBuildsForHostsAndRegistries(t *testing.T) {
	archive := "archive: {url: 'https://a.example/a.zip', sha256: " + strings.Repeat("aB", 32) + "}"
	w := parse(t, "builds: [{name: a, registry: {}}, {name: b, command: [./b], ports: {game: 1}, "+archive+"}]")
	require.Equal(t, "{host}:{port.game}", w.Builds[0].URL)
	require.Equal(t, strings.Repeat("ab", 32), w.Builds[1].Archive.SHA256)
	require.Nil(t, w.Blueprint)
	require.NotNil(t, parse(t, "blueprint: []").Blueprint)
	requireOne(t, refuse("builds: [{name: b, image: b, ports: {game: 1}, "+archive+"}]"), "builds[0].command is missing")
}

func TestDataBecomesJSON(t *testing.T) {
	w := parse(t, "proxies: [{code: a, name: a, profile: a, data: {1: 0xff, b: &b {c: .5, d: True}, e: {<<: *b, c: no}, f: 2026-01-02, g: '7', h: 1e999}}]")
	require.Equal(t, `{"1":255,"b":{"c":0.5,"d":true},"e":{"d":true,"c":"no"},"f":"2026-01-02","g":"7","h":1e999}`, string(w.Proxies[0].Data))
}

func TestWorldsErrors(t *testing.T) {
	for _, tc := range [][3]string{
		{"max_players: 5", "max_plyers: 5", `:19: profiles[0].zones[2].max_plyers is an unknown key; did you mean "max_players"?`},
		{"dungeon", "dugneon", `:19: profiles[0].zones[2].kind "dugneon" is unknown; did you mean "dungeon"?`},
		{", max_players: 5", "", ":19: profiles[0].zones[2].max_players is missing"},
		{"players: 5", "players: 5, soft_cap: 2", ":19: profiles[0].zones[2].soft_cap is for areas"},
		{"players: 5", "players: 1.000", `:19: profiles[0].zones[2].max_players "1.000" is not a whole number`},
		{"cap: 30", "cap: 41", ":16: profiles[0].zones[0].soft_cap is 41, above max_players"},
		{"soft_cap: 30", "max_shards: 1", ":17: profiles[0].zones[0].min_shards is 2, above max_shards"},
		{"name: crypt", "name: Bluffs", `:19: profiles[0].zones[2].name "Bluffs" is already used on line 18`},
		{"name: crypt", "name: 'a:b'", `:19: profiles[0].zones[2].name "a:b" is not a valid name`},
		{"name: demo", "name: Demo", `:2: builds[0].name "Demo" is not a valid name`},
		{"name: demo", "name: demo\n    warm: 1", ":3: builds[0].warm needs sdk: agones"},
		{"name: demo", "name: demo\n    registry: {region: eu}", ":3: builds[0].registry.region is an unknown key"},
		{"name: demo", "name: demo\n    archive: {url: 'https://a.example/a.zip', sha256: abc}", ":3: builds[0].archive.sha256 must be 64 hexadecimal digits"},
		{"name: demo", "name: demo\n    archive: {url: 'file:///a.zip', sha256: " + strings.Repeat("a", 64) + "}", ":3: builds[0].archive.url must be an http or https URL"},
		{"proxies:", "blueprint:\n  - build: demo\n    warm: 3\n    max: 2\nproxies:", ":23: blueprint[0].max is 2, which leaves no room"},
		{"proxies:", "blueprint: [{build: demo, hosts: [a, 'b c']}]\nproxies:", `:20: blueprint[0].hosts[1] "b c" is not a host's name`},
		{"proxies:", "blueprint: [{region: eu}]\nproxies:", ":20: blueprint[0].build is missing"},
		{"name: demo", "name: demo\n    url: '{hots}'", `:3: builds[0].url has the unknown placeholder "{hots}"; did you mean "{host}"?`},
		{"port.game", "port.gmae", `:3: builds[0].command[2] has the unknown placeholder "{port.gmae}"; did you mean "{port.game}"?`},
		{"LOG_LEVEL", "MAP", ":4: builds[0].env.MAP is set by worldtree"},
		{"7777/udp", "7777/sctp", `:5: builds[0].ports.game "7777/sctp" is not a port`},
		{"idle: 0s", "idle: 0s\n    Idle: 1s", ":12: profiles[0].Idle is given twice, first on line 11"},
		{"    idle", "\tidle", ":11: the file is indented with a tab"},
		{"    idle", "\u00a0\u00a0idle", ":11: the file has a no-break space"},
		{"idle: ", "idle:\u00a0", ":11: the file has a no-break space"},
		{"builds:", "```yaml\nbuilds:", ":1: the file holds a Markdown code fence"},
		{"Î", "\xce", ":22: the file is not valid UTF-8"},
		{"proxies:", "---\nproxies:", ":20: the file has a second document"},
		{"code: main", "mode: pvp", ":21: proxies[0].code is missing"},
		{"code: main", "code: a b", ":21: proxies[0].code must be"},
		{"proxies:", "proxies:\n  - {code: MAIN, name: a, profile: a}", `:22: proxies[1].code "main" is already used on line 21`},
		{"public: false", "public: maybe", `:25: proxies[0].public "maybe" is not a truth value`},
		{"1.50", ".inf", ":26: proxies[0].data has a number that JSON cannot hold"},
		{"1.50", "010", ":26: proxies[0].data has a number with a leading zero"},
	} {
		requireOne(t, refuse(sample(t, tc[0], tc[1])), "w.yaml"+tc[2])
	}
	requireOne(t, refuse("# nothing\n"), "w.yaml:1: the file is empty")
	requireOne(t, refuse("- a"), "w.yaml:1: the file must be a mapping")
	requireOne(t, refuse("profiles: [{name: a, build: a}]"), "profiles[0].zones has no area")
}

func TestErrorsHoldNoSecret(t *testing.T) {
	texts := []string{"proxies: [{code: a, name: a, profile: a, password: my,hunter2}]"}
	for _, password := range []string{"*hunter2", "!hunter2", "&hunter2", "#hunter2", "[hunter2]", "{hunter2}", "@hunter2", strings.Repeat("hunter2", 40)} {
		texts = append(texts, sample(t, "007", password))
	}
	for _, env := range []string{"KEY=hunter2", "KEY:hunter2", "KEY: my,hunter2", "KEY: [hunter2]", `KEY: "hunter2\0"`, "KEY=hunter2: a"} {
		texts = append(texts, sample(t, "LOG_LEVEL: info", env))
	}
	for _, text := range texts {
		err := refuse(text)
		require.Error(t, err, text)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestSeveralErrorsAreReportedUpToACap(t *testing.T) {
	require.Len(t, strings.Split(refuse(sample(t, "soft_cap", "softcap", "name: demo", "name: Demo")).Error(), "\n"), 2)
	lines := strings.Split(refuse("builds:\n"+strings.Repeat("- {nmae: a}\n", 1000)).Error(), "\n")
	require.Len(t, lines, 21)
	require.Contains(t, lines[20], "more errors")
}

func TestAliasesAreBounded(t *testing.T) {
	lists, merges := "x-0: &a0 [a, a]\n", "x-0: &a0 {}\n"
	for i := 1; i <= 40; i++ {
		lists += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
		merges += fmt.Sprintf("x-%d: &a%[1]d {<<: [*a%d, *a%[2]d]}\n", i, i-1)
	}
	const proxy = "proxies: [{code: a, name: a, profile: a, "
	for _, text := range []string{lists + proxy + "data: *a40}]", merges + proxy + "<<: *a40}]", proxy + "data: &a [*a]}]", "&a {<<: *a}"} {
		require.Equal(t, wire.TooLarge, world.CodeOf(refuse(text)), text)
	}
}

func TestReferences(t *testing.T) {
	require.NoError(t, parse(t, sample(t)).CheckReferences(nil, nil))
	other := parse(t, sample(t, "build: demo", "build: dmeo"))
	requireOne(t, other.CheckReferences(nil, nil), `w.yaml:8: profiles[0].build "dmeo" is not a build; did you mean "demo"?`)
	require.NoError(t, other.CheckReferences([]string{"dmeo"}, nil))

	stored := map[string]world.Profile{"highlands": other.Profiles[0]}
	proxy := func(keys string) *config.Worlds { return parse(t, "proxies:\n- code: a\n  name: a\n  "+keys) }
	require.NoError(t, proxy("profile: highlands\n  map: Tundra").CheckReferences(nil, stored))
	requireOne(t, proxy("profile: highland").CheckReferences(nil, stored), `w.yaml:4: proxies[0].profile "highland" is not a profile; did you mean "highlands"?`)
	requireOne(t, proxy("profile: highlands\n  map: Moon").CheckReferences(nil, stored), `w.yaml:5: proxies[0].map "Moon" is not offered`)
}

func TestProxyError(t *testing.T) {
	w := parse(t, sample(t))
	require.EqualError(t, w.ProxyError(0, world.Invalid("profile", "cannot change")), "w.yaml:23: proxies[0].profile cannot change")
	taken := w.ProxyError(0, world.Refuse(wire.Conflict, "that code is taken"))
	require.EqualError(t, taken, "w.yaml:21: proxies[0] is refused: that code is taken")
	require.Equal(t, wire.Conflict, world.CodeOf(taken))
	for _, err := range []error{nil, errors.New("broken"), world.Unavailable("PostgreSQL", errors.New("away"))} {
		require.Equal(t, err, w.ProxyError(0, err))
	}
}

func FuzzParseWorlds(f *testing.F) {
	f.Add([]byte(sample(f)))
	f.Fuzz(func(t *testing.T, data []byte) {
		w, err := config.ParseWorlds("w.yaml", data)
		if err == nil {
			err = w.CheckReferences(nil, nil)
		}
		require.Contains(t, []wire.Code{"", wire.Invalid, wire.TooLarge}, world.CodeOf(err))
	})
}

func TestABuildThatNoRegisteredServerCanMatchGetsAWarning(t *testing.T) {
	warnings := func(attributes int) []string {
		text := "builds:\n- name: a\n  registry:\n    attributes:\n"
		for i := range attributes {
			text += fmt.Sprintf("      a%d: b\n", i)
		}
		return parse(t, text).Warnings
	}
	require.Empty(t, warnings(world.MaxAttributes))
	require.Contains(t, strings.Join(warnings(world.MaxAttributes+1), "\n"),
		":4: builds[0].registry.attributes can match no registered server: attributes has 17 entries; the limit is 16")
}
