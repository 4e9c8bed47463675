package game_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/game/gametest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestACommitWaitsForEachOfItsVisitsAndIsRepeatedUnchanged(t *testing.T) {
	m := gametest.New(t)
	s, l := connect(t, m, game.Options{})
	visits := map[string]*game.Visit{}
	for _, player := range []string{"ann", "bob"} {
		admitted := begin(t, func() (*game.Visit, error) { return s.Admit(t.Context(), "ticket") })
		l.Reply(l.Expect("admit"), "admitted", `"player":"`+player+`"`, `"visit":1`)
		visits[player], _ = admitted()
	}
	saved := async(func() error { return s.SavePlayer(t.Context(), visits["bob"], game.PlayerSave{Data: 1}) })
	save := l.Expect("save")
	committed := begin(t, func() ([]int64, error) {
		return s.Commit(t.Context(),
			game.PlayerPart(visits["ann"], game.PlayerSave{Data: 2}), game.PlayerPart(visits["bob"], game.PlayerSave{Data: 3}))
	})
	l.Refuse(save, wire.Unavailable)
	l.Reply(l.Expect("save"), "saved")
	require.NoError(t, gametest.Await(t, saved))

	first := l.Expect("commit")
	left := async(func() error { return s.Leave(t.Context(), visits["ann"], game.PlayerSave{}) })
	l.Drop()
	l = m.Greet()
	require.Equal(t, first, l.Expect("commit"))
	l.Reply(first, "committed", `"revisions":[4,5]`)
	revisions, err := committed()
	require.NoError(t, err)
	require.Equal(t, []int64{4, 5}, revisions)
	l.Reply(l.Expect("leave"), "left")
	require.NoError(t, gametest.Await(t, left))
}

func TestSubscriptionsOutlastALinkAndMessagesDoNot(t *testing.T) {
	m := gametest.New(t)
	s, l := connect(t, m, game.Options{})
	subscribed := async(func() error { return s.Subscribe(t.Context(), wire.ScopeRealm, "chat") })
	l.Reply(l.Expect("subscribe"), "subscribed")
	require.NoError(t, gametest.Await(t, subscribed))
	published := async(func() error { return s.Publish(t.Context(), wire.ScopeRealm, "chat", "hello") })
	l.Expect("publish")
	l.Drop()
	require.Equal(t, wire.Unavailable, game.CodeOf(gametest.Await(t, published)))
	require.Equal(t, `"chat"`, m.Greet().Expect("subscribe").Field("topic"))
}
