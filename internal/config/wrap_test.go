package config_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Parts of the wrapped sample.
const (
	ready    = "ready: {log: 'Listening on'}"
	joined   = `^(?P<name>\w+) joined$`
	patterns = `joined: '` + joined + `', left: '^(?P<name>\w+) left$'`
)

func wrapped(t testing.TB, pairs ...string) string {
	return edited(t, "testdata/wrapped.yaml", pairs...)
}

// build is a file with one build, which has the given keys.
func build(keys string) string { return "builds: [{name: a, ports: {game: 1}, " + keys + "}]" }

func TestWrapDefaults(t *testing.T) {
	for _, text := range []string{wrapped(t), "\ufeff" + wrapped(t, "\n", "\r\n")} {
		w := parse(t, text)
		require.Empty(t, w.Warnings)
		wrap := w.Builds[0].Wrap
		require.Equal(t, providers.Stop{Signal: "INT"}, wrap.Stop)
		require.Equal(t, wire.Duration(5*time.Minute), wrap.Folder.SnapshotEvery)
		require.Regexp(t, `^bind = {bind}\nrules = [^\r]*}\n$`, wrap.Files["conf/server.cfg"])
	}
	term := providers.Stop{Signal: "TERM"}
	port, agones := providers.Readiness{Port: "game"}, providers.Readiness{Agones: true}
	for keys, want := range map[string]providers.Wrap{
		"wrap: {}":                             {Ready: port, Stop: term},
		"warm: 1, registry: {}, wrap: {}":      {Ready: port, Stop: term},
		"image: a, agones: {max: 2}, wrap: {}": {Ready: port, Stop: term},
		"sdk: agones, wrap: {}":                {Ready: agones, Stop: term},
		"wrap: {stop: {console: quit}}":        {Ready: port, Stop: providers.Stop{Console: "quit"}},
		"wrap: {folder: {snapshot_every: 0s}}": {Ready: port, Stop: term, Folder: &providers.Folder{}},
		"health: {period: 1s}, wrap: {players: {agones: {list: p}}}": {
			Ready: agones, Stop: term, Players: providers.PlayerCount{Agones: &providers.AgonesPlayers{List: "p"}},
		},
		"wrap: {players: {query: {protocol: A2S}}}": {
			Ready: providers.Readiness{Query: true}, Stop: term,
			Players: providers.PlayerCount{Query: &providers.Query{Protocol: "a2s", Port: "game"}},
		},
	} {
		require.Equal(t, &want, parse(t, build("command: [a], "+keys)).Builds[0].Wrap, keys)
	}
}

func TestWrapErrors(t *testing.T) {
	const at = "builds[0].wrap."
	for _, tc := range [][3]string{
		{"command:", "image: a #", ":2: builds[0].command is missing; the wrapper runs it"},
		{"dir: /srv/stock", "instances_per_container: 2", ":5: builds[0].instances_per_container is 2"},
		{"dir: /srv/stock", "agones: {fleet: own}", ":5: builds[0].agones.fleet is never changed"},
		{"dir: /srv/stock", "health: {period: 1s}", ":5: builds[0].health needs sdk: agones"},
		{"PASSWORD", "WORLDTREE_FOLDER", ":4: builds[0].env.WORLDTREE_FOLDER is set by the wrapper"},
		{"bind =", strings.Repeat("<", 20<<10), ":7: builds[0].wrap is 120 KiB"},
		{ready, "ready: {log: a, port: game}", ":8: " + at + "ready needs exactly one"},
		{ready, "ready: {query: false}", ":8: " + at + "ready needs exactly one"},
		{ready, "ready: {query: true}", ":8: " + at + "ready.query needs players.query"},
		{ready, "ready: {port: gmae}", `ready.port "gmae" is not the name of one of the build's ports; did you mean "game"?`},
		{ready, "ready: {log: ''}", ":8: " + at + "ready.log is empty"},
		{ready, `ready: {log: "on\n"}`, ":8: " + at + "ready.log holds the line break or invisible character U+000A"},
		{"Listening", "\u200eListening", "invisible character U+200E"},
		{"Listening", "(Listening", ":8: " + at + "ready.log is not a valid pattern: missing closing )"},
		{" joined$", "(?! x)", ":9: " + at + "players.joined is not a valid pattern"},
		{" joined$", "(?<!x)", "that is PCRE"},
		{" joined$", ` \1`, "that is PCRE"},
		{" joined$", "|^(?P<name>a)", "players.joined has two groups called name"},
		{joined, `^\w+ joined`, ":9: " + at + "players.joined has no group called name"},
		{patterns, "joined: '" + joined + "'", ":9: " + at + "players.left is missing"},
		{patterns, patterns + ", renamed: '" + joined + "'", "players.renamed has no group called to"},
		{patterns, patterns + ", agones: {list: a}", ":9: " + at + "players has more than one way"},
		{patterns, "agones: {list: a, counter: b}", "players.agones needs exactly one"},
		{patterns, "query: {}", "players.query.protocol is missing"},
		{patterns, "query: {protocol: minecraft}", `players.query.port "game" is a udp port, and minecraft needs tcp`},
		{patterns, "query: {protocol: raknet, port: admin}", "declare it as 7778/udp or 7778/tcpudp"},
		{"sigInt", "KILL", ":10: " + at + `stop.signal "KILL" is unknown; choose from TERM`},
		{"sigInt", "INT, console: quit", ":10: " + at + "stop has both"},
		{"rcon: admin", "rcon: game", ":11: " + at + `console.rcon "game" is a udp port`},
		{"{message}", "hello", ":11: " + at + "console.announce lacks {message}"},
		{"{reason}", "{folder}", `console.kick has the unknown placeholder "{folder}"; choose from {name}, {reason}`},
		{"save-all", `"a\nb"`, ":18: " + at + "folder.before_snapshot[1] holds a line break"},
		{"save-on", "'cp {folder}'", `folder.after_snapshot[0] has "{folder}", and takes no placeholder`},
		{"conf/server", "../server", ":13: " + at + "files.../server.cfg is not a path inside the folder"},
		{"conf/server", "/etc/server", "is not a path inside the folder"},
		{"conf/server.cfg", "'{folder}/a'", "is not a path inside the folder"},
		{" files:", " files:\n        conf: a", `:14: ` + at + `files.conf/server.cfg is under "conf"`},
		{"*.log", "**/a", ":17: " + at + "folder.exclude[0] has **"},
		{"*.log", "a/[b", "is not a valid pattern"},
		{"*.log", "!a", "exceptions are not supported"},
		{"*.log", "./a", "can match nothing"},
		{"saved: '^Saved'", "snapshot_every: 10ms", ":19: " + at + "folder.snapshot_every is 10ms"},
		{"^Saved", "*", ":19: " + at + "folder.saved is not a valid pattern"},
		{"{max_players}", "{maxplayers}", `:13: ` + at + `files.conf/server.cfg has the unknown placeholder "{maxplayers}"`},
		{"{folder}", "{Folder}", `:3: builds[0].command[1] has the unknown placeholder "{Folder}"; did you mean "{folder}"?`},
		{"{folder}", "{foldr}", `did you mean "{folder}"?`},
		{"{folder}", "${folder}", "a placeholder takes no $"},
		{"{folder}", "{sdk.http_port}", "needs sdk: agones"},
		{"{rcon.password}", "{secret.a-b}", `:4: builds[0].env.PASSWORD has "{secret.a-b}", whose name must be`},
		{"{rcon.password}", "{setting.Seed}", "needs wrap and a key in lower case"},
		{"/srv/stock", "/srv/{secret.KEY}", ":5: builds[0].dir cannot have a secret or a setting"},
		{", rcon: admin", "", "{rcon.password}, which needs wrap.console.rcon"},
		{"/srv/stock", "/srv/{proxy}", `:5: builds[0].dir has the unknown placeholder "{proxy}"`},
	} {
		requireOne(t, refuse(wrapped(t, tc[0], tc[1])), tc[2])
	}
	for keys, want := range map[string]string{
		"wrap: ":                                "wrap has no value; write wrap: {}",
		"wrap: {folder: null}":                  "folder has no value; write folder: {}",
		"wrap: {folder: {saved: a}}":            "saved needs before_snapshot",
		"wrap: {folder: {after_snapshot: [a]}}": "after_snapshot needs before_snapshot",
	} {
		requireOne(t, refuse(build("command: [a], "+keys)), want)
	}
	requireOne(t, refuse("builds: [{name: a, command: [a], ports: {a: 1, b: 2}, url: a, wrap: {}}]"), "ready is missing")
}

func TestWrapWarnings(t *testing.T) {
	warned := func(want string, pairs ...string) {
		t.Helper()
		warnings := parse(t, wrapped(t, pairs...)).Warnings
		require.Len(t, warnings, 1, pairs)
		require.Contains(t, warnings[0], "w.yaml"+want)
	}
	warned(":7: builds[0].wrap.players is missing, so nobody is counted", "players: {j", "# {j")
	warned(":11: builds[0].wrap.console.rcon signs in with a password", "{rcon.password}", "fixed")
	warned(":16: builds[0].wrap.folder is kept, but the game is never pointed to it", "{folder}", "world")
	for _, loose := range []string{`%s joined`, `^.*: %s`, `^(.*?)%s`, `^a %s|b`, `(?i).+%s`} {
		warned(":9: builds[0].wrap.players.joined can match in the middle", joined, fmt.Sprintf(loose, `(?P<name>\w+)`))
	}
	require.Empty(t, parse(t, wrapped(t, joined, `(?i)^(?:in|up) (?P<name>.+)`)).Warnings)
	require.Empty(t, parse(t, wrapped(t, `"{folder}"`, `-c, 'cd $WORLDTREE_FOLDER'`)).Warnings)

	profile := "\nprofiles: [{name: a, build: a, owner_uploads: true, zones: [{name: a, max_players: 1}]}]"
	require.Empty(t, parse(t, profile).Warnings)
	require.Contains(t, parse(t, build("command: [a]")+profile).Warnings[0], ":2: profiles[0].owner_uploads has no effect")
}

func TestPlaceholdersWithoutWrap(t *testing.T) {
	for _, keys := range []string{
		`command: [sh, -c, 'exec ./server -port=${PORT_GAME} -host=${HOST} ${folder} ${port:-1.5}']`,
		`command: [a, '{bind}:{port.game}', '{"port": 1}', '{x}'], env: {A: '{port.game}'}, dir: 'maps/{map}'`,
		`command: [a, '{sdk.grpc_port}'], sdk: agones`,
	} {
		require.Empty(t, parse(t, build(keys)).Warnings, keys)
	}
	for keys, want := range map[string]string{
		`command: [a, '{proxy}']`:                    `command[1] has the unknown placeholder "{proxy}"`,
		`command: [a, '{folder}']`:                   "filled only in a build with wrap",
		`command: [a, '{map}'], sdk: agones`:         "is not known when a game with sdk: agones starts",
		`command: [a, '-port=$PORT_GAME']`:           "no shell runs the command",
		`command: ['${sdk.http_port}'], sdk: agones`: "a placeholder takes no $",
		`command: [sh, -c, 'a ${map}']`:              "a placeholder takes no $",
		`command: [a], env: {A: '{port.gam}'}`:       `"{port.gam}"; did you mean "{port.game}"?`,
	} {
		require.Contains(t, strings.Join(parse(t, build(keys)).Warnings, "\n"), want)
	}
	for keys, want := range map[string]string{
		`command: [a, '${port.game}']`:           "a placeholder takes no $; write {port.game}",
		`command: [a], env: {A: '${port.game}'}`: "a placeholder takes no $; write {port.game}",
		`command: [a, '{ Port.game }']`:          `did you mean "{port.game}"?`,
		`command: [a], dir: '{folder}'`:          "filled only in a build with wrap",
	} {
		requireOne(t, refuse(build(keys)), want)
	}
}
