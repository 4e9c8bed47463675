package wrapper_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const gameSecret = "correct horse battery"

// follow reads a console until it has shown a text, and returns all that it showed.
func follow(t *testing.T, c *client.Client, instance, until string) (shown string) {
	t.Helper()
	for after := int64(0); !strings.Contains(shown, until); {
		out, err := c.Output(t.Context(), instance, after, 30*time.Second)
		require.NoError(t, err)
		require.NotEmpty(t, out.Text, "no %q in %q", until, shown)
		shown, after = shown+out.Text, out.Next
	}
	return shown
}

func TestAnOwnersConsoleSettingsAndSnapshot(t *testing.T) {
	t.Parallel()
	worlds, pipe := shellWorlds(t, `files: {conf: "{secret.db} {setting.level}"}
      console: {settings: {level: 'difficulty {value}'}}
      folder: {}
    registry: {attributes: {game: shell}}`, "settings: {level: {type: choice, choices: [easy, hard]}}, owner_console: read")
	worlds = strings.Replace(worlds, "code: home,", "code: home, owner: olga,", 1)
	for name, start := range map[string]func(*testing.T) *site{
		"process": func(t *testing.T) *site { return newSite(t, worlds) },
		"hosts": func(t *testing.T) *site {
			s := hostsSite(t, worlds, "game")
			s.host("east")
			return s
		},
		"registry": func(t *testing.T) *site { // which keeps no output, so the wrapper is asked
			s, _, start := registrySite(t, worlds)
			start()
			return s
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, ctx := shell{start(t), pipe}, t.Context()
			olga, instance := s.Player("olga"), s.Seat("ann", "home").InstanceID
			require.Equal(t, gameSecret+" easy", s.run("cat conf"))
			require.NotContains(t, s.run("env"), gameSecret)
			s.tell("echo has $(cat conf)")
			require.NotContains(t, follow(t, olga, instance, "has *** easy\n"), gameSecret)
			require.Zero(t, s.Count(`SELECT count(*) FROM builds b WHERE b::text LIKE '%horse%'`))

			var listed wire.Page[wire.Instance]
			require.NoError(t, json.Unmarshal(s.Do("GET", "/v1/instances?host=east", s.Token(auth.Admin, "root"), nil).Body, &listed))
			require.Equal(t, name == "hosts", len(listed.Items) == 1)

			_, err := s.Player("ann").Output(ctx, instance, 0, 0)
			require.Equal(t, wire.Forbidden, client.CodeOf(err))
			require.Equal(t, wire.Forbidden, client.CodeOf(olga.Command(ctx, instance, "op olga")))
			s.Apply(strings.Replace(worlds, "owner_console: read", "owner_console: write", 1))
			require.Equal(t, wire.Invalid, client.CodeOf(olga.Command(ctx, instance, "one\ntwo")))
			require.NoError(t, olga.Command(ctx, instance, `say "hi"`))
			follow(t, olga, instance, "console: say \"hi\"\n")
			require.Equal(t, 1, s.Count(`SELECT count(*) FROM audit_log WHERE action = 'instance.command'`))

			_, err = olga.UpdateProxy(ctx, "home", wire.ProxyPatch{Settings: wire.Settings{"level": "hard"}})
			require.NoError(t, err)
			follow(t, olga, instance, "console: difficulty hard\n")

			s.run("echo dry >map")
			kept, err := olga.KeepSnapshot(ctx, "home", wire.NewSnapshot{Name: "Dry"})
			require.NoError(t, err)
			s.run("echo wet >map")
			s.archive("home")
			copied, err := s.Admin().CopyProxy(ctx, "home", wire.NewCopy{Name: "Copy", CollectionID: kept.ID})
			require.NoError(t, err)
			require.Equal(t, map[string]string{"map": "wet\n"}, s.folder("home"))
			require.Equal(t, map[string]string{"map": "dry\n"}, s.folder(copied.ID))
			s.Seat("ann", copied.ID)
			require.Equal(t, "dry", s.run("cat map"))
			s.archive(copied.ID)
		})
	}
}
