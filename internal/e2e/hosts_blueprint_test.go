package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestTheBlueprintIsChangedByFileAndByCall(t *testing.T) {
	t.Parallel()
	const build = "builds: [{name: spare, command: [game], ports: {game: 7777}, sdk: "
	w := worldtest.New(t, worldtest.Plain)
	admin, ctx := w.Admin(), t.Context()
	apply := func(text string, dryRun bool) (wire.Applied, error) {
		return admin.Apply(ctx, "w.yaml", []byte(text), dryRun)
	}
	read := func() wire.Blueprint {
		b, err := admin.Blueprint(ctx)
		require.NoError(t, err)
		return b
	}
	empty := read()
	require.Equal(t, []wire.BlueprintRule{}, empty.Rules)

	const file = build + "agones}]\nblueprint: [{build: spare, warm: 2}]"
	applied, err := apply(file, true)
	require.NoError(t, err)
	require.Contains(t, applied.Changes, wire.Change{Kind: "blueprint", Name: "blueprint", Action: "updated", Fields: []string{"rules"}})
	require.Equal(t, empty, read())
	for _, text := range []string{file, file, worldtest.Plain} {
		w.Apply(text)
	}
	first := wire.Blueprint{Revision: empty.Revision + 1, Rules: []wire.BlueprintRule{{Build: "spare", Warm: 2}}}
	require.Equal(t, first, read())

	for text, want := range map[string]string{
		"blueprint:\n- build: game\n- build: gmae": `w.yaml:3: blueprint[1].build "gmae" is not a build; choose from game, spare`,
		"blueprint: [{build: game, warm: 1}]":      "w.yaml:1: blueprint[0].warm needs sdk: agones",
		build + "none}]":                           "w.yaml:1: builds[0] no longer suits its rule in the stored blueprint, whose warm needs sdk: agones",
	} {
		_, err := apply(text, false)
		require.ErrorContains(t, err, want)
	}
	for _, rule := range []wire.BlueprintRule{{Build: "gmae"}, {Build: "game", Warm: 1}, {Build: "game", Max: -1}} {
		_, err := admin.PutBlueprint(ctx, wire.Blueprint{Revision: first.Revision, Rules: []wire.BlueprintRule{rule}})
		require.Equal(t, wire.Invalid, client.CodeOf(err))
		require.ErrorContains(t, err, "rules[0].")
	}
	require.Equal(t, first, read())

	next := wire.Blueprint{Revision: first.Revision, Rules: []wire.BlueprintRule{{Build: "game", Hosts: []string{"eu-*"}}}}
	for range 2 { // as after a lost answer
		put, err := admin.PutBlueprint(ctx, next)
		require.NoError(t, err)
		require.Equal(t, wire.Blueprint{Revision: first.Revision + 1, Rules: next.Rules}, put)
		require.Equal(t, put, read())
	}
	_, err = admin.PutBlueprint(ctx, first)
	require.Equal(t, wire.Conflict, client.CodeOf(err))
	require.Equal(t, 1, w.Count(`SELECT count(*) FROM audit_log WHERE action = 'blueprint' AND actor = 'admin'`))

	w.Apply("blueprint: []")
	require.Equal(t, empty.Rules, read().Rules)
}
