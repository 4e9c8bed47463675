package catalog_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const withSettings = `
builds: [{name: game, command: [game], ports: {game: 7777/tcp}}]
profiles:
  - name: plain
    build: game
    player_created: true
    zones: [{name: main, max_players: 4}]
    settings:
      pvp: {type: bool, public: true}
      level: {type: choice, choices: [easy, hard], public: true}
      view: {type: int, min: 2, max: 9, default: 4}
      motd: {type: text, max_length: 5}
proxies:
  - {code: home, name: Home, profile: plain, owner: olga, settings: {view: 6}}
  - {code: other, name: Other, profile: plain}`

func TestSettingsAreCheckedFilteredByAndToldToTheGame(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, withSettings)
	patch := func(settings string) worldtest.Response {
		return w.Do("PATCH", "/v1/proxies/home", w.Token(auth.Player, "olga"), `{"settings": `+settings+`}`,
			"Content-Type", "application/json")
	}
	for settings, key := range map[string]string{
		`{"pvp": "yes"}`: "pvp", `{"level": "Hard"}`: "level", `{"view": 10}`: "view", `{"view": 2.5}`: "view",
		`{"motd": "too long"}`: "motd", `{"motd": "a\nb"}`: "motd", `{"pvp": true, "vew": 3}`: "vew", `{"view": [3]}`: "view",
	} {
		r := patch(settings)
		assert.Equal(t, []any{422, "settings." + key}, []any{r.Status, r.Problem().Field}, settings)
	}

	g, _ := w.Wake("ada", "home")
	require.Equal(t, 200, patch(`{"level": "hard", "view": null}`).Status)
	var told wire.SettingsChanged
	g.Expect("settings").Into(&told)
	require.Subset(t, told.Settings, wire.Settings{"pvp": false, "level": "hard", "view": 4.0})

	find := func(key, value string) ([]wire.Proxy, error) {
		filter := client.ProxyFilter{Settings: map[string]string{key: value}}
		return client.Collect(w.Player("bob").Proxies(t.Context(), filter), 0)
	}
	for level, name := range map[string]string{"hard": "Home", "easy": "Other"} {
		found, err := find("level", level)
		require.NoError(t, err)
		require.Len(t, found, 1)
		require.Equal(t, name, found[0].Name)
		require.Equal(t, wire.Settings{"pvp": false, "level": level}, found[0].Settings, "only the public ones")
	}
	_, err := find("view", "4")
	require.Equal(t, wire.Invalid, client.CodeOf(err), "a filter would give away one that is not public")
}

func TestACoOwnerRunsAWorldButCannotEndIt(t *testing.T) {
	t.Parallel()
	w, ctx := worldtest.New(t, withSettings), t.Context()
	olga, cat := w.Player("olga"), w.Player("cat")
	require.Equal(t, wire.Forbidden, client.CodeOf(cat.Ban(ctx, "home", "mal", "")))
	require.NoError(t, olga.AddCoOwner(ctx, "home", "cat"))
	require.NoError(t, cat.Ban(ctx, "home", "mal", ""))
	mine, err := client.Collect(cat.Proxies(ctx, client.ProxyFilter{Mine: true}), 0)
	require.NoError(t, err)
	require.Len(t, mine, 1)

	require.Error(t, cat.Ban(ctx, "home", "olga", ""))
	require.Equal(t, wire.Forbidden, client.CodeOf(cat.AddCoOwner(ctx, "home", "dan")))
	require.Equal(t, 403, w.Do("DELETE", "/v1/proxies/home", w.Token(auth.Player, "cat"), nil).Status)
	require.NoError(t, olga.RemoveCoOwner(ctx, "home", "cat"))
	require.Equal(t, wire.Forbidden, client.CodeOf(cat.Unban(ctx, "home", "mal")))
}

func TestAServiceModeratesAWorldWithNoOwner(t *testing.T) {
	t.Parallel()
	w, ctx := worldtest.New(t, withSettings), t.Context()
	g, _ := w.Wake("ada", "other")
	require.NoError(t, w.Service().Announce(ctx, "other", "hello"))
	g.Expect("announce")
	told, err := w.Service().AnnounceToAll(ctx, "", "hello, all")
	require.NoError(t, err)
	require.Equal(t, 1, told.Worlds)
	g.Expect("announce")
	require.NoError(t, w.Service().Ban(ctx, "other", "mal", ""))
	require.Equal(t, "banned", w.TryJoin("mal", "other", wire.Join{}))
	require.Equal(t, 403, w.Do("DELETE", "/v1/proxies/other", w.Token(auth.Service, "shop"), nil).Status)
}

func TestMaintenanceRefusesPlayersAndNotStaff(t *testing.T) {
	t.Parallel()
	w, ctx := worldtest.New(t, withSettings), t.Context()
	for _, m := range []wire.Maintenance{{ProxyID: "home"}, {Profile: "plain"}, {}} {
		m.Message = "Back at noon."
		require.NoError(t, w.Admin().BeginMaintenance(ctx, m))
		_, err := w.Player("olga").Join(ctx, "home", wire.Join{}, 0)
		require.Equal(t, wire.InMaintenance, client.CodeOf(err), m)
		require.ErrorContains(t, err, m.Message)
		require.Equal(t, m.Message, w.Proxy("home").Maintenance)
		require.Equal(t, m.ProxyID == "", w.TryJoin("ada", "other", wire.Join{}) == "maintenance")
		require.Equal(t, wire.Forbidden, client.CodeOf(w.Player("olga").EndMaintenance(ctx, m)))
		_, err = w.Admin().Join(ctx, "home", wire.Join{}, 0)
		require.NoError(t, err)

		require.NoError(t, w.Admin().EndMaintenance(ctx, m))
		_, err = w.Player("olga").Join(ctx, "home", wire.Join{}, 0)
		require.NoError(t, err)
	}
}

func TestAnOwnersQuotas(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, withSettings, worldtest.Config(func(c *config.Config) { c.Limits.AwakePerOwner = 1 }))
	ctx, olga := t.Context(), w.Player("olga")
	second, err := olga.CreateProxy(ctx, wire.NewProxy{Name: "Second", Profile: "plain"})
	require.NoError(t, err)
	g, _ := w.Wake("ada", "home")
	require.Equal(t, "quota_exceeded", w.TryJoin("bob", second.ID, wire.Join{}))

	require.Equal(t, 200, w.PutTerrain(g, 0, worldtest.Terrain("a")).Status)
	use, err := w.Service().SetQuota(ctx, "olga", wire.Quota{AwakeWorlds: 2, StoredBytes: 1})
	require.NoError(t, err)
	require.Equal(t, 1, use.Used.AwakeWorlds)
	require.Equal(t, wire.Quota{AwakeWorlds: 2, StoredBytes: 1}, use.Own)
	require.Equal(t, 10, use.Limit.Worlds)
	require.Equal(t, "quota_exceeded", w.TryJoin("bob", second.ID, wire.Join{}))
	_, err = olga.KeepSnapshot(ctx, "home", wire.NewSnapshot{Name: "More"})
	require.Equal(t, wire.QuotaExceeded, client.CodeOf(err))
	require.Equal(t, 200, w.PutTerrain(g, 1, worldtest.Terrain("b")).Status, "a running game is never refused")

	_, err = w.Service().SetQuota(ctx, "olga", wire.Quota{AwakeWorlds: 2})
	require.NoError(t, err)
	w.Wake("bob", second.ID)
}
