package wrapper_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/cli"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestRunningAWorldFromATerminal(t *testing.T) {
	t.Parallel()
	s := newShell(t, "console: {announce: 'say {message}'}\n      stop: {console: quit}\n      folder: {}",
		"settings: {view: {type: int, max: 9}}")
	try := func(stdin string, args ...string) (code int, printed string) {
		var out, errOut strings.Builder
		args = append(args, "--url", s.URL, "--token", s.Token(auth.Admin, "root"))
		code = cli.Run(t.Context(), args, strings.NewReader(stdin), &out, &errOut)
		return code, out.String() + errOut.String()
	}
	run := func(args ...string) string {
		code, printed := try("", args...)
		require.Zero(t, code, "%s: %s", args, printed)
		return printed
	}
	require.Regexp(t, `view +7`, run("proxies", "settings", "home", "view=7"))
	code, printed := try("", "proxies", "settings", "home", "view=10")
	require.Equal(t, 1, code)
	require.Contains(t, printed, "settings.view must be at most 9")

	seat := s.Seat("ann", "home")
	s.run("echo dry >map")
	require.Contains(t, run("players", "recent", "home"), "ann")
	run("players", "add-owner", "home", "ann")
	require.Contains(t, run("players", "co-owners", "home"), "ann")
	require.Regexp(t, `Awake +0/3`, run("players", "quota", "ann", "--awake", "3"))
	run("announce", "hello")
	s.awaitOutput(seat, "console: say hello\n")
	var kept wire.Collection
	require.NoError(t, json.Unmarshal([]byte(run("snapshots", "keep", "home", "Dry", "--json")), &kept))
	require.Contains(t, run("snapshots", "list", "home"), "Dry")

	run("maintenance", "begin", "Back soon", "--proxy", "home")
	require.Contains(t, run("maintenance", "list"), "Back soon")
	require.Equal(t, "maintenance", s.TryJoin("bob", "home", wire.Join{}))
	s.run("echo wet >map")
	code, printed = try("quit\n", "console", "home")
	require.Zero(t, code, printed)
	require.Contains(t, printed, "console: say hello\n")
	require.Contains(t, printed, "The game has ended.")
	s.AwaitProxy("home", wire.Sleeping)
	run("maintenance", "end", "--proxy", "home")

	var copied wire.Proxy
	require.NoError(t, json.Unmarshal([]byte(run("proxies", "copy", "home", kept.ID, "Copy", "--json")), &copied))
	file := t.TempDir() + "/world.tar"
	run("proxies", "download", copied.ID, file)
	require.Equal(t, map[string]string{"map": "wet\n"}, s.folder("home"))
	run("proxies", "upload", "home", file)
	require.Equal(t, map[string]string{"map": "dry\n"}, s.folder("home"))
	require.Regexp(t, `Folder of main\S* +4`, run("proxies", "size", "home"))
	run("snapshots", "delete", "home", kept.ID)
	run("proxies", "end", copied.ID)
	run("proxies", "erase", copied.ID)
	run("players", "erase", "ann")
	require.NotContains(t, run("players", "recent", "home"), "ann")
}
