package hosts_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/hosts/protocol"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestATokenPinsAHostsRegions(t *testing.T) {
	t.Parallel()
	s := newSite(t, everywhere)
	pinned := func(name string) string {
		token, err := tokens.Mint(auth.Host, name, time.Hour, "us", "asia")
		require.NoError(t, err)
		return token
	}
	for _, region := range []string{"eu", ""} { // The provider's own is eu.
		require.ErrorContains(t, <-s.dial(pinned("a"), protocol.Hello{Region: region}).closed, "not for this host's region")
	}
	s.dial(pinned("a"), protocol.Hello{Region: "us"})
	s.awaitHost("a", func(h wire.Host) bool { return h.Region == "us" })

	s.puppet("b", protocol.Hello{})
	require.ErrorContains(t, <-s.dial(pinned("b"), protocol.Hello{Region: "us"}).closed, "a host of this name")
	c, err := s.try("eu")
	require.NoError(t, err)
	require.Equal(t, "b", hostOf(c))
}

func TestAHostsLastBuildOfManyStarts(t *testing.T) {
	t.Parallel()
	s := newSite(t, wire.BlueprintRule{Build: "game-600"})
	s.puppet("a", protocol.Hello{}).say(func(r *protocol.Report) {
		for i := range 601 {
			r.Builds = append(r.Builds, wire.HostBuild{Name: fmt.Sprint("game-", i), Revision: 1, State: "ready"})
		}
	})
	s.awaitHost("a", func(h wire.Host) bool { return len(h.Builds) == 602 })
	last := game
	last.Name = "game-600"
	_, err := s.Start(t.Context(), uuid.NewString(), last, providers.Assignment{})
	require.NoError(t, err)
}

func TestABuildPastWhatAHostTakesIsRefused(t *testing.T) {
	t.Parallel()
	s, large := newSite(t, everywhere, wire.BlueprintRule{Build: "large"}), game
	large.Name = "large"
	s.revise(large)
	// PostgreSQL makes the text, since sending it can outlast the store's timeout on a busy machine.
	_, err := s.sql.Exec(t.Context(), `UPDATE build_revisions
		SET spec = spec || jsonb_build_object('env', jsonb_build_object('TEXT', repeat('x', $1))) WHERE build = 'large'`, protocol.MaxMessage/2)
	require.NoError(t, err)
	s.dial("a", protocol.Hello{})
	s.awaitHost("a", func(h wire.Host) bool { return len(h.Faults) == 1 && strings.Contains(h.Faults[0], "not given 1") })
	_, err = s.Start(t.Context(), uuid.NewString(), large, providers.Assignment{})
	require.ErrorIs(t, err, providers.ErrRefused)
	require.ErrorContains(t, err, "a host takes at most")
	s.start()
}
