package agones_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/providers"
	fake "github.com/worldtree/worldtree/providers/agones/agonestest"
)

func TestAnUpdateConflictIsRetriedAndIsNeverTheBuildsFault(t *testing.T) {
	b := newBench(t)
	b.Set(fake.Faults{Conflicts: 4})
	b.mustStart()
	require.Equal(t, 5, b.Count("create gameserverallocations"))

	b.Set(fake.Faults{Conflicts: 1000})
	_, err := b.start()
	require.ErrorContains(t, err, "could not update the selected GameServer")
	for _, stalls := range []error{providers.ErrBadBuild, providers.ErrRefused, providers.ErrNoCapacity} {
		require.NotErrorIs(t, err, stalls)
	}
	require.Len(t, b.list(), 1)
}

func TestOnlyARefusalThatARevisionCouldMendIsABadBuild(t *testing.T) {
	for bad, faults := range map[bool]fake.Faults{true: {Reject: "spec.ports"}, false: {Denied: []string{"create fleets"}}} {
		b := newBench(t)
		b.Set(faults)
		_, err := b.start()
		require.ErrorIs(t, err, providers.ErrRefused)
		require.Equal(t, bad, errors.Is(err, providers.ErrBadBuild))
	}
}

func TestAGameThatKeepsExitingWithZeroBeforeReadyIsABadBuild(t *testing.T) {
	b := newBench(t)
	b.Set(fake.Faults{Booting: true})
	require.NoError(t, b.prepare())
	b.watch()
	for range 3 {
		b.Exit(b.Servers("Scheduled")[0].Name())
	}
	b.await("a refusal", func() bool { _, err := b.start(); return errors.Is(err, providers.ErrBadBuild) })
}

func TestANodesIPComesBeforeItsInternalNameOnly(t *testing.T) {
	const internal = `{"type": "InternalDNS", "address": "a.internal"}, {"type": "InternalIP", "address": "10.0.0.1"}`
	for want, addresses := range map[string]string{
		"10.0.0.1":      internal,
		"a.internal":    `{"type": "InternalDNS", "address": "a.internal"}`,
		"203.0.113.1":   internal + `, {"type": "ExternalIP", "address": "203.0.113.1"}`,
		"a.example.com": internal + `, {"type": "ExternalDNS", "address": "a.example.com"}`,
	} {
		b := newBench(t)
		b.Put(fake.Nodes, `{"metadata": {"name": "`+fake.FirstNode+`"}, "status": {"addresses": [`+addresses+`]}}`)
		require.Equal(t, want, b.mustStart().Host)
		require.Equal(t, want, b.list()[0].Host)
	}
}
