package hosts_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/hosts"
	"github.com/worldtree/worldtree/providers/hosts/protocol"
)

func TestAFailedDownloadIsWaitedOut(t *testing.T) {
	t.Parallel()
	s := newSite(t, everywhere)
	a := s.puppet("a", protocol.Hello{})
	a.say(func(r *protocol.Report) {
		r.Builds[0].State, r.Builds[0].Failure, r.Builds[0].Temporary = "failed", "502", true
	})
	s.refused("", providers.ErrNoCapacity, "502")
	a.say(func(r *protocol.Report) { r.Builds[0].Temporary = false })
	s.refused("", providers.ErrRefused, "502")

	s.puppet("b", protocol.Hello{})
	s.setMode("b", hosts.Cordoned)
	s.refused("", providers.ErrNoCapacity, "502") // Another host has it, so the build is sound.
}

func TestOnlyABuildsOwnFaultCountsAgainstIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, everywhere)
	machine := s.machine("a")
	s.run(machine)
	missing := game
	missing.Command = []string{"./no-such-game-{port.game}"} // which shows only at a start
	_, err := s.Start(t.Context(), uuid.NewString(), missing, providers.Assignment{})
	require.ErrorIs(t, err, providers.ErrBadBuild)

	require.NoError(t, os.RemoveAll(filepath.Join(machine.Dir, "logs")))
	_, err = s.try("")
	require.ErrorIs(t, err, providers.ErrPassedOver)
	require.NotErrorIs(t, err, providers.ErrBadBuild)
	s.refused("", providers.ErrNoCapacity, "logs")
}
