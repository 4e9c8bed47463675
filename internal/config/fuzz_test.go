package config_test

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// FuzzYAML gives one file to the readers of both kinds.
func FuzzYAML(f *testing.F) {
	settings, err := os.ReadFile("testdata/worldtree.yaml")
	require.NoError(f, err)
	const proxy = "proxies: [{code: home, name: a, profile: a, "
	lists, merges := "x-0: &a0 [a, a]\n", "x-0: &a0 {}\n"
	for i := 1; i <= 40; i++ {
		lists += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
		merges += fmt.Sprintf("x-%d: &a%[1]d {<<: [*a%d, *a%[2]d]}\n", i, i-1)
	}
	for _, seed := range []string{
		string(settings), sample(f), wrapped(f), lists + proxy + "data: *a40}]", merges + proxy + "<<: *a40}]", "&a {<<: *a}", strings.Repeat("[", 20_000),
		proxy + `data: {a: 0x_ff, b: .5, c: 1e400, d: !!int x, e: "\0", 1: ~, f: 2026-01-01}}]`, proxy + `"\e[2J\n": 1}]`, proxy + `description: "\xff\ud800"}]`,
		"\xff\xfea\x00:\x00 \x001\x00", `{"link_timeout": "\ud83c\udf33\/"}`, "link_timeout: 9999999999h\n---\na: 1", "saves: {max_size: 9999999999GiB}",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, settingsErr := config.Parse("w.yaml", data)
		w, err := config.ParseWorlds("w.yaml", data)
		runtime.ReadMemStats(&after)
		// All that was ever allocated, which also bounds the work. The constant is what aliases may cost.
		require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(256<<20+4096*len(data)))

		if err == nil {
			for _, p := range w.Proxies {
				require.True(t, len(p.Data) == 0 || json.Valid(p.Data) && utf8.Valid(p.Data), "%q", p.Data)
			}
			_, err = json.Marshal(w.Worlds)
			require.NoError(t, err, "what was accepted cannot be stored")
			err = w.CheckReferences(nil, nil)
		}
		requireReadable(t, err)
		requireReadable(t, settingsErr)
	})
}

// requireReadable requires a refusal to have a code, name its line, and be fit for a terminal.
func requireReadable(t *testing.T, err error) {
	if err == nil {
		return
	}
	text := err.Error()
	require.Contains(t, []wire.Code{wire.Invalid, wire.TooLarge}, world.CodeOf(err), text)
	require.Regexp(t, `^w\.yaml:[1-9]\d*: `, text)
	require.Less(t, len(text), 64<<10)
	require.True(t, utf8.ValidString(text), "%q", text)
	require.False(t, strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && unicode.IsControl(r) }), "%q", text)
}

// FuzzProxyData requires that JSON which is pasted into a worlds.yaml reaches the game with its meaning and its digits.
func FuzzProxyData(f *testing.F) {
	for _, seed := range []string{`{"z":18446744073709551617,"a":[1.10,1e400,-0,null,true]}`, `{"<<":"\ud83c\udf33\/\u0000","no":"~"}`, "{\"a\":\"x \u2028 y\"}", "{\t\"a\" :\r\n\"\\\\u0041 # \"}"} {
		f.Add(seed)
	}
	decode := func(t *testing.T, text string) (value any) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		require.NoError(t, decoder.Decode(&value))
		return value
	}
	f.Fuzz(func(t *testing.T, data string) {
		if !json.Valid([]byte(data)) {
			return
		}
		w, err := config.ParseWorlds("w.yaml", []byte(`{"proxies":[{"code":"home","name":"a","profile":"a","data":{"value":`+data+`}}]}`))
		if requireReadable(t, err); err == nil {
			require.Equal(t, decode(t, `{"value":`+data+`}`), decode(t, string(w.Proxies[0].Data)))
		}
	})
}
