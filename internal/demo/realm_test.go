package demo_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/demo/bots"
	"github.com/worldtree/worldtree/internal/demo/player"
	"github.com/worldtree/worldtree/internal/demo/protocol"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const realm = `
builds: [{name: demo, command: [demo], ports: {game: 7777/tcp}, url: "ws://{host}:{port.game}"}]
profiles: [{name: land, build: demo, realm: sky, player_created: true, zones: [{name: main, max_players: 8}]}]
proxies: [{code: town, name: Town, profile: land}, {code: isle, name: Isle, profile: land}]`

func TestCharactersTradeCarryTheirBagsAndTalkAcrossWorlds(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, realm, worldtest.Demo())
	ctx, cancel := context.WithTimeout(t.Context(), 2*worldtest.Timeout)
	defer cancel()
	enter := func(id, character string) *player.Player {
		seat, err := player.Seat(ctx, w.Player(id), "town", wire.Join{Character: character}, nil)
		require.NoError(t, err)
		p, err := player.Dial(ctx, seat.Connection.URL, seat.Ticket)
		require.NoError(t, err)
		t.Cleanup(p.Close)
		return p
	}
	ask := func(p *player.Player, kind, other string, trade protocol.Trade) (protocol.Event, string) {
		answer, err := p.Ask(ctx, protocol.Request{Type: kind, Player: other, Trade: trade})
		return answer, player.CodeOf(err)
	}
	ann, bob := enter("ann", "Aria"), enter("bob", "Bram")
	fair := protocol.Trade{Give: protocol.Bag{"gem": 1}, Take: protocol.Bag{"coin": 15}}
	for _, bad := range []protocol.Trade{{Give: protocol.Bag{"gem": 2}}, {Give: protocol.Bag{"coin": -5}}, {}} {
		_, code := ask(ann, protocol.Offer, "bob", bad)
		require.Equal(t, protocol.Invalid, code)
	}
	theft := protocol.Trade{Take: protocol.Bag{"coin": -15}}
	ask(ann, protocol.Offer, "bob", theft)
	_, code := ask(bob, protocol.Accept, "ann", theft)
	require.Equal(t, protocol.Invalid, code)
	ask(ann, protocol.Offer, "bob", fair)
	_, code = ask(bob, protocol.Accept, "ann", protocol.Trade{Give: fair.Give})
	require.Equal(t, protocol.Invalid, code, "the terms are those that were offered")
	traded, _ := ask(bob, protocol.Accept, "ann", fair)
	require.Equal(t, protocol.Bag{"apple": 5, "coin": 5, "gem": 2}, traded.Bag)
	_, code = ask(bob, protocol.Accept, "ann", fair)
	require.Equal(t, protocol.Invalid, code, "an offer is taken once")
	require.Equal(t, 2, w.Count(`SELECT count(*) FROM characters WHERE revision > 0`), "both are saved by then")

	stood, err := ann.Walk(ctx, 1, 0)
	require.NoError(t, err)
	ann, err = ann.Visit(ctx, "isle")
	require.NoError(t, err)
	defer ann.Close()
	require.Equal(t, protocol.Bag{"apple": 5, "coin": 35}, ann.Welcome.Bag)
	_, err = ann.Ask(ctx, protocol.Request{Type: protocol.Say, Text: "<b>hello</b>"})
	require.NoError(t, err)
	heard, err := bob.Await(ctx, protocol.Said)
	require.NoError(t, err)
	require.Equal(t, "Aria Isle <b>hello</b>", heard.Name+" "+heard.World+" "+heard.Text)
	ann, err = ann.Visit(ctx, ann.Welcome.CameFrom)
	require.NoError(t, err)
	defer ann.Close()
	require.Equal(t, protocol.Avatar{Player: "ann", Name: "Aria", Tile: stood}, ann.Welcome.You)

	report, err := bots.Run(ctx, bots.Options{Client: w.Client(""), QuickPlay: "land", Bots: 2, Duration: time.Second})
	require.NoError(t, err)
	require.Empty(t, report.Faults)
	require.Equal(t, 5, w.Count(`SELECT count(*) FROM characters`), "bots and their scout make their own")
	for _, proxy := range []string{"town", "isle"} { // or the games would wait for the manager with their last saves
		w.Archive(proxy)
		w.AwaitProxy(proxy, wire.Sleeping)
	}
}
