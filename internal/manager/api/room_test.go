package api_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestAProxyAndTheFilterAgreeOnRoom(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.do(s.admin, "POST /v1/apply", "profiles: [{name: cell, build: game, zones: [{name: cell, max_players: 1, max_shards: 1}]}]").is(200)
	s.play(s.create(s.admin, object{"name": "At its cap", "max_players": 1}).ID, 1)
	s.play(s.create(s.admin, object{"name": "Zones full", "profile": "cell", "max_players": 9}).ID, 1)
	s.play(s.create(s.admin, object{"name": "Busy"}).ID, 1)
	s.do(s.admin, "PATCH /v1/proxies/"+s.create(s.admin, object{"name": "Shut"}).ID, object{"closed": true}).is(200)

	for room, want := range map[bool][]string{true: {"Busy", "Main"}, false: {"At its cap", "Shut", "Zones full"}} {
		var names []string
		for _, p := range list[wire.Proxy](s, "", fmt.Sprint("/v1/proxies?sort=name&has_room=", room)) {
			names = append(names, p.Name)
			require.Equal(t, room, p.HasRoom, p.Name)
			require.Equal(t, room, s.proxy("", p.ID).HasRoom, p.Name)
		}
		require.Equal(t, want, names)
	}
}
