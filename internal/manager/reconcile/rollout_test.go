package reconcile_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	shardedTown = "max_players: 4, max_shards: 2"
	loneTown    = "max_players: 4, max_shards: 1"
)

// patchDay is a realm whose build starts at version v1.
type patchDay struct {
	worldtest.Realm
	town, proxy string
}

func newPatchDay(t *testing.T, town, proxy string, options ...worldtest.Option) patchDay {
	t.Parallel()
	p := patchDay{worldtest.Realm{World: worldtest.New(t, "", append([]worldtest.Option{worldtest.Auto()}, options...)...), T: t}, town, proxy}
	p.patch("version: v1")
	return p
}

// patch applies the file with more keys for its build.
func (p patchDay) patch(keys string) {
	p.Apply(strings.Replace(worldtest.RealmYAML(p.town, p.proxy), "command: [game]", "command: [game], "+keys, 1))
}

func (p patchDay) build() wire.Build {
	b, err := p.Admin().Build(p.T.Context(), "game")
	require.NoError(p.T, err)
	return b
}

// awaitState moves the clock while it waits, if step is not 0, so that back-offs pass.
func (p patchDay) awaitState(state string, step time.Duration) (b wire.Build) {
	p.T.Helper()
	p.Eventually("the build to be "+state, func() bool {
		if b = p.build(); b.State != state && step > 0 {
			p.Advance(step)
		}
		return b.State == state
	})
	return b
}

// awaitRetired waits until a stranger who names the old version finds no seat with it.
func (p patchDay) awaitRetired(version string) {
	p.T.Helper()
	p.Eventually("the old shards to be retired", func() bool {
		return p.Count(`SELECT count(*) FROM game_server_instances WHERE retired`) > 0 && p.offered(version) == ""
	})
}

func (p patchDay) offered(version string) string {
	stranger := p.Player("stranger")
	seat, err := stranger.Join(p.T.Context(), "realm", wire.Join{Version: version}, 0)
	if client.CodeOf(err) != wire.VersionMismatch {
		require.NoError(p.T, err)
		p.Do("DELETE", "/v1/proxies/realm/join", p.Token(auth.Player, "stranger"), nil)
	}
	return seat.InstanceID
}

// failing makes the games of version v2 exit at once, while broken is set.
func failing(broken *atomic.Bool) worldtest.Option {
	broken.Store(true)
	return worldtest.Play(func(g *worldtest.Game) error {
		if g.Build.Version == "v2" && broken.Load() {
			return errors.New("exit status 139")
		}
		return g.Auto()
	})
}

func TestRolloutOfAnAreaThatIsNeverEmpty(t *testing.T) {
	p := newPatchDay(t, shardedTown, "always_on: true")
	ada := p.Arrive("ada", wire.Join{})
	require.Equal(t, wire.BuildCurrent, p.build().State)

	p.patch("version: v2, env: {PASSWORD: hunter2}")
	p.awaitRetired("v1")
	bob := p.Arrive("bob", wire.Join{With: "ada"})
	require.Equal(t, "v2", bob.Game.Build.Version)
	require.Equal(t, wire.Build{
		Name: "game", State: wire.BuildRolling, Revision: 2, Version: "v2", ServingRevision: 2, ServingVersion: "v2", Proven: true,
		Revisions: []wire.Revision{
			{Build: "game", Revision: 2, Version: "v2", Serving: true, Instances: 1, Ready: 1, Players: 1},
			{Build: "game", Revision: 1, Version: "v1", Instances: 1, Ready: 1, Players: 1},
		},
	}, p.build())
	listed := string(p.Do("GET", "/v1/builds", p.Token(auth.Admin, "admin"), nil).Body)
	require.Contains(t, listed, `"rolling"`)
	require.NotContains(t, listed, "hunter2")

	p.Restart()
	p.Advance(24 * time.Hour)
	p.AwaitInstance(ada.Instance(), wire.Ready)
	p.Eventually("the old shard's link", func() bool {
		return p.Count(`SELECT count(*) FROM game_server_instances WHERE linked AND link > 1`) == 2
	})
	require.Empty(t, p.offered("v1"))
	ada.Leave()
	ada.Game.AwaitStop()
	p.awaitState(wire.BuildCurrent, 0)
	require.Same(t, bob.Game, p.Arrive("ada", wire.Join{}).Game)
	require.Len(t, p.History("realm"), 1)
}

func TestRolloutGoesPastMaxShardsAndEndsAtTheDeadline(t *testing.T) {
	p := newPatchDay(t, "max_players: 1, max_shards: 2", "")
	old := []worldtest.Visit{p.Arrive("ada", wire.Join{}), p.Arrive("bob", wire.Join{})}
	p.patch("version: v2, rollout_deadline: 1h")
	for _, player := range []string{"cy", "dee"} {
		require.Equal(t, "v2", p.Arrive(player, wire.Join{}).Game.Build.Version)
	}
	p.AwaitReason("eve", "realm", wire.ReasonFull)

	p.Advance(50 * time.Minute)
	require.InDelta(t, 600, *p.build().DeadlineIn, 120)
	require.True(t, old[0].Game.Running() && old[1].Game.Running())
	p.Advance(10 * time.Minute)
	for _, s := range old {
		require.Equal(t, "rollout", s.Game.Expect("drain").Reason)
	}
	require.Nil(t, p.awaitState(wire.BuildCurrent, 0).DeadlineIn)
}

func TestRolloutKeepsTheOldShardOpenUntilItsReplacementIsReady(t *testing.T) {
	loaded := make(chan struct{})
	p := newPatchDay(t, shardedTown, "", worldtest.Play(func(g *worldtest.Game) error {
		if g.Build.Version == "v2" {
			select {
			case <-loaded:
			case <-t.Context().Done():
			}
		}
		return g.Auto()
	}))
	ada := p.Arrive("ada", wire.Join{})
	p.patch("version: v2, rollout_deadline: 1m")
	p.Advance(2 * time.Minute)
	require.Len(t, p.Games(), 2)
	require.Same(t, ada.Game, p.Arrive("bob", wire.Join{}).Game, "even past the deadline")
	require.Same(t, ada.Game, p.Arrive("cy", wire.Join{Version: "v1"}).Game)
	require.Equal(t, wire.VersionMismatch, p.Refusal("dee", wire.Join{Version: "v0"}))
	waiting, err := p.Player("dee").Join(t.Context(), "realm", wire.Join{Version: "v2"}, 0)
	require.NoError(t, err)
	require.Equal(t, wire.StatusQueued, waiting.Status)

	close(loaded)
	require.Equal(t, "v2", p.Arrive("dee", wire.Join{Version: "v2"}).Game.Build.Version)
	ada.Game.AwaitStop()
}

func TestRolloutNeverRunsALoneShardTwice(t *testing.T) {
	for name, keys := range map[string]string{"when empty": "version: v2", "at the deadline": "version: v2, rollout_deadline: 2h"} {
		t.Run(name, func(t *testing.T) {
			p := newPatchDay(t, loneTown, "always_on: true")
			ada := p.Arrive("ada", wire.Join{})
			p.patch(keys)
			p.Advance(time.Hour)
			require.Len(t, p.Games(), 1)
			require.Equal(t, wire.BuildRolling, p.build().State)
			bob := p.Arrive("bob", wire.Join{})
			require.Same(t, ada.Game, bob.Game)
			require.Equal(t, wire.VersionMismatch, p.Refusal("cy", wire.Join{Version: "v2"}))

			if name == "when empty" {
				ada.Leave()
				bob.Leave()
			} else {
				p.Advance(time.Hour)
			}
			ada.Game.AwaitStop()
			require.Equal(t, "v2", p.Arrive("cy", wire.Join{Version: "v2"}).Game.Build.Version)
			require.Zero(t, p.Count(`SELECT count(*) FROM game_server_instances a, game_server_instances b WHERE a.id = $1 AND b.id <> a.id AND b.created_at < a.ended_at`, ada.Instance()))
			require.Equal(t, wire.BuildCurrent, p.build().State)
		})
	}
}

func TestRolloutHoldsTheSeatOfADroppedPlayer(t *testing.T) {
	p := newPatchDay(t, shardedTown, "")
	ada := p.Arrive("ada", wire.Join{})
	p.patch("version: v2")
	p.awaitRetired("v1")
	ada.Drop()
	p.Settle()
	back := p.Arrive("ada", wire.Join{Version: "v1"})
	require.Same(t, ada.Game, back.Game)
	back.Drop()
	require.Equal(t, "v2", p.Arrive("ada", wire.Join{Version: "v2"}).Game.Build.Version, "an updated client gives up its old seat")
	ada.Game.AwaitStop()
}

func TestRolloutLetsADungeonFinish(t *testing.T) {
	p := newPatchDay(t, shardedTown, "")
	ada := p.Travel(p.Arrive("ada", wire.Join{}), "crypt", "null")
	p.patch("version: v2")
	p.Advance(time.Hour)
	require.True(t, ada.Game.Running())
	bob := p.Travel(p.Arrive("bob", wire.Join{}), "crypt", "null")
	require.Equal(t, "v2", bob.Game.Build.Version)
	require.Equal(t, "v2", p.Travel(ada, "town", "null").Game.Build.Version)
	p.awaitState(wire.BuildCurrent, 5*time.Second)
}

func TestRolloutStallsOnARevisionThatDoesNotStart(t *testing.T) {
	for _, town := range []string{shardedTown, loneTown} {
		t.Run(town, func(t *testing.T) {
			var broken atomic.Bool
			p := newPatchDay(t, town, "always_on: true", failing(&broken))
			ada := p.Arrive("ada", wire.Join{})
			if town == loneTown {
				ada.Leave()
			}
			p.patch("version: v2, rollout_deadline: 1h")
			b := p.awaitState(wire.BuildStalled, time.Second)
			require.Equal(t, "2 v2 1 v1", fmt.Sprint(b.Revision, " ", b.Version, " ", b.ServingRevision, " ", b.ServingVersion))
			require.Contains(t, b.Failure, "exit status 139")
			require.Equal(t, 3, p.Count(`SELECT count(*) FROM game_server_containers WHERE build_revision = 2`))

			p.Advance(2 * time.Hour)
			bob := p.Arrive("bob", wire.Join{})
			require.Equal(t, "v1", bob.Game.Build.Version)
			require.Equal(t, town == shardedTown, bob.Game == ada.Game)
			require.Equal(t, wire.VersionMismatch, p.Refusal("cy", wire.Join{Version: "v2"}))
			require.Contains(t, p.Log(), "does not start")

			broken.Store(false)
			p.patch("version: v2, rollout_deadline: 1h")
			require.Equal(t, 2, p.build().ServingRevision)
			require.InDelta(t, 3600, *p.build().DeadlineIn, 120, "the deadline counts from the retry")
			p.Advance(time.Hour)
			bob.Game.AwaitStop()
			require.Equal(t, "v2", p.Arrive("cy", wire.Join{}).Game.Build.Version)
			require.Empty(t, p.awaitState(wire.BuildCurrent, 0).Failure)
		})
	}
}

func TestRolloutStallsWithoutCapacity(t *testing.T) {
	p := newPatchDay(t, shardedTown, "")
	ada := p.Arrive("ada", wire.Join{})
	p.Memory.SetCapacity(1)
	p.patch("version: v2")
	p.Advance(30 * time.Minute)
	require.Equal(t, wire.BuildRolling, p.build().State)
	require.Contains(t, p.awaitState(wire.BuildStalled, 10*time.Minute).Failure, "places are taken")
	p.Eventually("the replacement to be given up", func() bool { return len(p.build().Revisions) == 1 })
	require.Same(t, ada.Game, p.Arrive("bob", wire.Join{}).Game)
}

func TestRolloutToAnotherBuild(t *testing.T) {
	p := newPatchDay(t, shardedTown, "")
	ada := p.Arrive("ada", wire.Join{})
	p.patch("version: v1, rollout_deadline: 1h")
	require.Equal(t, 1, p.build().Revision, "a deadline alone changes no game")

	p.Apply(strings.NewReplacer("name: game", "name: beta, version: v2", "build: game", "build: beta").Replace(worldtest.RealmYAML(p.town, "")))
	p.awaitRetired("v1")
	builds, err := client.Collect(p.Admin().Builds(t.Context()), 0)
	require.NoError(t, err)
	require.Len(t, builds, 2)
	require.Equal(t, wire.BuildRolling, builds[0].State)
	require.Equal(t, wire.Revision{Build: "game", Revision: 1, Version: "v1", Instances: 1, Ready: 1, Players: 1}, builds[0].Revisions[1])
	ada.Leave()
	ada.Game.AwaitStop()

	_, err = p.Admin().Build(t.Context(), "gamma")
	require.Equal(t, wire.NotFound, client.CodeOf(err))
}
