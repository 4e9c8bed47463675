package proctree

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/leaks"
)

func TestMain(m *testing.M) { leaks.Main(m) }

func TestErrorLine(t *testing.T) {
	// In each output, the line between « and » is the right one.
	for name, output := range map[string]string{
		"nothing":                   "«»\n",
		"plain":                     "Error: old news\nloading\r«\x1b[31mno map\x1b[0m»\n\n",
		"usage":                     "usage:\n  --port N\n  «--map NAME»\n",
		"a trace that was survived": "Error: retrying\n    at f (/g.js:1:1)\n«out of memory»\n",
		"Node": "/g.js:1\nthrow new Error('map not found')\n^\n\n«Error: map not found»\n" +
			"    at Object.<anonymous> (/g.js:1:7)\n" +
			"    at node:internal/main/run_main_module:28:49\n\nNode.js v20.20.2\n",
		"Node, with more to say": "  throw err;\n  ^\n\n«Error: Cannot find module 'ws'»\nRequire stack:\n- /g.js\n" +
			"    at Module._load (node:internal/modules/cjs/loader:1038:27) {\n" +
			"  code: 'MODULE_NOT_FOUND',\n}\n\nNode.js v20.20.2\n",
		"Node, throwing text": "throw 'no map'\n^\n«no map»\n" +
			"(Use `node --trace-uncaught ...` to show where the exception was thrown)\n\nNode.js v20.20.2\n",
		"Python": "Traceback (most recent call last):\n  File \"g.py\", line 1, in <module>\n    load()\n" +
			"«KeyError: 'map'»\n",
		"Go": "«panic: runtime error: invalid memory address or nil pointer dereference»\n" +
			"[signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x4a]\n\ngoroutine 6 [running]:\n" +
			"main.(*game).load(0x0)\n\t/g.go:9 +0x1d\n" +
			"created by main.main in goroutine 1\n\t/g.go:5 +0x1a\nexit status 2\n",
		"Java": "Exception in thread \"main\" java.lang.RuntimeException: start\n\tat Game.main(Game.java:5)\n" +
			"«Caused by: java.io.IOException: no map»\n\tat Game.load(Game.java:9)\n\t... 1 more\n",
		"Rust": "Error: old news\nthread 'main' panicked at src/main.rs:2:5:\n«no map»\n" +
			"note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace\n",
		"C#": "«Unhandled exception. System.Exception: no map»\n ---> System.IO.IOException: gone\n" +
			"   --- End of inner exception stack trace ---\n   at Game.Main() in /Game.cs:line 3\n" +
			"Aborted (core dumped)\n",
	} {
		want := output[strings.Index(output, "«")+len("«") : strings.Index(output, "»")]
		output = strings.NewReplacer("«", "", "»", "").Replace(output)
		require.Equal(t, string(StripColours([]byte(want))), ErrorLine([]byte(output)), name)
	}
	require.Equal(t, strings.Repeat("é", 300)+"…", ErrorLine([]byte(strings.Repeat("é", 301))))
}
