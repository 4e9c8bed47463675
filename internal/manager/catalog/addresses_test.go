package catalog_test

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// behind is a wrapped build with some ports and more keys, a profile and two worlds.
func behind(ports, keys string) string {
	return fmt.Sprintf(`
builds: [{name: game, command: [game], ports: {%s}, wrap: {}, %s}]
profiles: [{name: plain, build: game, player_created: true, zones: [{name: main, max_players: 4}]}]
proxies: [{code: home, name: Home, profile: plain}, {code: other, name: Other, profile: plain}]`, ports, keys)
}

const withGateway = "gateway: {wake_on: ab}"

func portsUpTo(high int) worldtest.Option {
	return worldtest.Config(func(c *config.Config) { c.Gateway.Ports.High = high })
}

func TestAnAddressLastsThroughChangesOfItsBuild(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, behind("game: 1", ""), worldtest.Gateway())
	addresses := func() []string { return []string{w.Proxy("home").Address, w.Proxy("other").Address} }
	apply := func(text string, dryRun bool) []string {
		applied, err := w.Admin().Apply(t.Context(), "worlds.yaml", []byte(text), dryRun)
		require.NoError(t, err)
		return applied.Warnings
	}
	apply(behind("game: 1", withGateway), true)
	require.Equal(t, []string{"", ""}, addresses())
	require.Empty(t, apply(behind("game: 1", withGateway), false))
	first := addresses()
	require.ElementsMatch(t, []string{w.Site().Host + ":6400", w.Site().Host + ":6401"}, first)
	listed, err := client.Collect(w.Client("").Proxies(t.Context(), client.ProxyFilter{Sort: "name"}), 0)
	require.NoError(t, err)
	require.Equal(t, []any{first[0], false}, []any{listed[0].Address, listed[0].Unticketed})

	apply(behind("game: 1", ""), false)
	require.Equal(t, []string{"", ""}, addresses())
	require.Empty(t, apply(behind("game: 5, map: 9/tcp", withGateway), false))
	require.Equal(t, first, addresses())

	// Neither has a free port above its own.
	warnings := apply(behind("game: 5, query: 6, map: 9/tcp", withGateway), false)
	require.Len(t, warnings, 2)
	require.Contains(t, strings.Join(warnings, "\n"), `"home" cannot keep its address`)
	require.Contains(t, strings.Join(warnings, "\n"), "has "+addresses()[0]+"; tell its players")
}

func TestWhenThePortsAreUsedUpCreatingIsRefused(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, behind("game: 1", withGateway), worldtest.Gateway(), portsUpTo(6405))
	var export bytes.Buffer
	require.NoError(t, w.Admin().Export(t.Context(), "home", &export))
	copied, err := w.Admin().Import(t.Context(), bytes.NewReader(export.Bytes()), client.ImportOptions{Code: "copy"})
	require.NoError(t, err)
	require.Equal(t, w.Site().Host+":6402", copied.Address)
	require.NoError(t, w.Admin().EndProxy(t.Context(), "copy"))
	require.Empty(t, w.Proxy("copy").Address)
	made, err := w.Player("ada").CreateProxy(t.Context(), wire.NewProxy{Name: "Mine", Profile: "plain"})
	require.NoError(t, err)
	require.Equal(t, w.Site().Host+":6403", made.Address, "an ended world's port is the last to be given again")

	var racing sync.WaitGroup
	refusals := make(chan error, 8)
	for n := range 8 {
		player := w.Player(fmt.Sprint("player", n))
		racing.Go(func() {
			if _, err := player.CreateProxy(t.Context(), wire.NewProxy{Name: "Mine", Profile: "plain"}); err != nil {
				assert.Equal(t, wire.Conflict, client.CodeOf(err))
				refusals <- err
			}
		})
	}
	racing.Wait()
	require.Len(t, refusals, 5)
	require.ErrorContains(t, <-refusals, "the gateway's ports 6400-6405 are used up")
	_, err = w.Admin().Import(t.Context(), &export, client.ImportOptions{Code: "again"})
	require.ErrorContains(t, err, "widen gateway.ports")
	_, err = w.Admin().Apply(t.Context(), "worlds.yaml", []byte(behind("game: 1, map: 3", withGateway)), false)
	require.ErrorContains(t, err, "widen gateway.ports")
	require.Equal(t, 6, w.Count(`SELECT count(*) FROM game_server_proxies WHERE ended_at IS NULL`))
	require.Equal(t, 1, w.Count(`SELECT revision FROM builds`))
}

func TestTheGatewayIsWhatEnforcesAPassword(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, behind("game: 1", withGateway), worldtest.Gateway())
	_, err := w.Admin().UpdateProxy(t.Context(), "home", wire.ProxyPatch{Password: new("sesame")})
	require.NoError(t, err)
	builds, _, _ := strings.Cut(behind("game: 1", ""), "\nprofiles")
	_, err = w.Admin().Apply(t.Context(), "worlds.yaml", []byte(builds), false)
	require.ErrorContains(t, err, `"home" has a password, which could not be enforced`)
}

func TestABuildWithAGatewayNeedsAManagerWithOne(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, "")
	_, err := w.Admin().Apply(t.Context(), "worlds.yaml", []byte(behind("game: 1", withGateway)), false)
	require.ErrorContains(t, err, "add one to worldtree.yaml")
	require.Zero(t, w.Count(`SELECT count(*) FROM builds`))
}
