package agones_test

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/worldtree/worldtree/internal/testkit/leaks"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/agones"
	fake "github.com/worldtree/worldtree/providers/agones/agonestest"
	"github.com/worldtree/worldtree/providers/providertest"
)

func TestMain(m *testing.M) { leaks.Main(m) }

var demoFleet = agones.FleetName("ours", "demo")

// bench is a provider on a fake cluster, and a build.
type bench struct {
	*testing.T
	*fake.Cluster
	p            *agones.Provider
	build        providers.Build
	wrapperImage string
}

func newBench(t *testing.T) *bench {
	b := &bench{T: t, Cluster: fake.New(t, nil), build: providers.Build{
		Name: "demo", Revision: 1, SDK: providers.SDKAgones, Image: "example/demo:1", Agones: &providers.Fleet{},
		Ports: map[string]providers.Port{"game": {Number: 7777, Protocol: "udp"}, "voice-chat": {Number: 12345, Protocol: "tcpudp"}},
	}}
	b.p = b.open("ours")
	return b
}

func (b *bench) open(installation string) *agones.Provider {
	p, err := agones.New(agones.Options{
		Installation: installation, Kubeconfig: b.Kubeconfig, WrapperImage: b.wrapperImage,
	})
	require.NoError(b, err)
	return p
}

func (b *bench) prepare() error { return b.p.Prepare(b.Context(), []providers.Build{b.build}) }

func (b *bench) start() (providers.Container, error) {
	return b.p.Start(b.Context(), uuid.NewString(), b.build, providers.Assignment{Map: "Crypt"})
}

func (b *bench) mustStart() providers.Container {
	c, err := b.start()
	require.NoError(b, err)
	return c
}

func (b *bench) list() []providers.Container {
	listed, err := b.p.List(b.Context())
	require.NoError(b, err)
	return listed
}

// troubles is what Check finds amiss, as text.
func (b *bench) troubles() (text string) {
	for _, f := range b.p.Check(b.Context(), []providers.Build{b.build}) {
		if f.Level != providers.OK {
			require.NotEmpty(b, f.Remedy)
			text += string(f.Level) + ": " + f.Detail + "; " + f.Remedy + "\n"
		}
	}
	return text
}

// watch returns, once the first list is in, a function that waits for a hint.
func (b *bench) watch() func(providers.Hint) {
	hints := make(chan providers.Hint, 100)
	go b.p.Watch(b.Context(), func(h providers.Hint) { hints <- h })
	await := func(want providers.Hint) {
		for {
			select {
			case h := <-hints:
				if h == want {
					return
				}
			case <-time.After(time.Minute):
				b.Fatalf("no hint %d came", want)
			}
		}
	}
	await(providers.Ended)
	await(providers.Capacity)
	return await
}

func (b *bench) await(what string, done func() bool) {
	b.Helper()
	require.Eventually(b, done, 20*time.Second, 5*time.Millisecond, what)
}

func TestTheContractOnAFakeCluster(t *testing.T) {
	providertest.Run(t, func(t *testing.T, capacity int) providertest.Backend {
		b := newBench(t)
		b.build.Warm, b.build.Agones.Max = capacity, capacity
		return providertest.Backend{
			Build: b.build,
			Open:  func(installation string) providers.Provider { return b.open(installation) },
			Crash: func(c providers.Container) error { b.Crash(c.ProviderID); return nil },
			Reach: func(_ context.Context, c providers.Container) (a providers.Assignment, err error) {
				server := b.Get(fake.GameServers, c.ProviderID)
				if server == nil {
					return a, errors.New("nothing answers")
				}
				err = json.Unmarshal([]byte(server.JSON("metadata", "annotations")), &a)
				return a, err
			},
		}
	})
}

func TestABuildBecomesAFleetAndAnAutoscaler(t *testing.T) {
	b := newBench(t)
	b.build.Ports, b.build.InstancesPerContainer = map[string]providers.Port{"game": {Number: 7777, Protocol: "udp"}}, 2
	b.build.Command, b.build.Env = []string{"./local"}, map[string]string{"MOTD": "$(HOME)"}
	b.build.Agones = &providers.Fleet{
		Resources: []byte(`{"limits": {"cpu": 1}}`), Tolerations: []byte(`[{"operator": "Exists"}]`),
		NodeSelector: map[string]string{"pool": "games", "disk": "ssd"}, PullSecrets: []string{"registry"},
		Template: []byte(`{"metadata": {"labels": {"team": "a", "worldtree/revision": "9"}}, "spec": {"template": {"spec": {"nodeSelector": {"disk": null},
			"containers": [{"name": "logs", "image": "logs:1"}, {"name": "game", "args": ["-log"], "env": [{"name": "A", "value": "b"}]}]}}}}`),
	}
	b.build = b.build.Packed()
	require.NoError(t, b.prepare())
	require.JSONEq(t, `{"metadata": {"labels": {"team": "a", "worldtree/installation": "ours", "worldtree/revision": "1"}}, "spec": {
		"container": "game",
		"health": {"disabled": false, "initialDelaySeconds": 120, "periodSeconds": 10, "failureThreshold": 10},
		"ports": [{"name": "game", "portPolicy": "Dynamic", "containerPort": 7777, "protocol": "UDP"}, {"name": "game-2", "portPolicy": "Dynamic", "containerPort": 7778, "protocol": "UDP"}],
		"template": {"spec": {"nodeSelector": {"pool": "games"}, "tolerations": [{"operator": "Exists"}], "imagePullSecrets": [{"name": "registry"}], "containers": [
			{"name": "game", "image": "example/demo:1", "args": ["-log"], "resources": {"limits": {"cpu": "1"}}, "env": [
				{"name": "MOTD", "value": "$$(HOME)"}, {"name": "PORT_GAME", "value": "7777"}, {"name": "PORT_GAME_2", "value": "7778"}, {"name": "A", "value": "b"}]},
			{"name": "logs", "image": "logs:1"}]}}}}`, b.Get(fake.Fleets, demoFleet).JSON("spec", "template"))
	require.JSONEq(t, `{"fleetName": "`+demoFleet+`", "policy": {"type": "Buffer", "buffer": {"bufferSize": 1, "maxReplicas": 100}},
		"sync": {"type": "FixedInterval", "fixedInterval": {"seconds": 2}}}`, b.Get(fake.Autoscalers, demoFleet).JSON("spec"))
}

func TestPrepareSkipsWhatIsUnchangedAndRemakesWhatIsDeleted(t *testing.T) {
	b := newBench(t)
	require.NoError(t, b.prepare())
	b.p = b.open("ours")
	require.NoError(t, b.prepare())
	require.Equal(t, 2, b.Count("patch fleets")+b.Count("patch fleetautoscalers"))
	b.Delete(fake.Fleets, demoFleet)
	b.Delete(fake.Autoscalers, demoFleet)
	require.Contains(t, b.troubles(), "has not been made yet")
	require.Nil(t, b.Get(fake.Fleets, demoFleet), "Check changes nothing")
	require.NoError(t, b.prepare())
	require.Empty(t, b.troubles())
}

func TestOnlyPrepareTakesAFleetBackToAnEarlierRevision(t *testing.T) {
	b := newBench(t)
	old := b.mustStart()
	b.build.Revision = 2
	require.Equal(t, "2", b.Get(fake.GameServers, b.mustStart().ProviderID).Text("metadata", "labels", "worldtree/revision"))
	require.Contains(t, b.list(), old)

	b.build.Revision, b.p = 1, b.open("ours")
	_, err := b.start()
	require.ErrorIs(t, err, providers.ErrNoCapacity)
	require.NoError(t, b.prepare())
	b.mustStart()
}

func TestARemovedBuildsFleetGoesAfterItsLastGame(t *testing.T) {
	b := newBench(t)
	c := b.mustStart()
	require.NoError(t, b.open("theirs").Prepare(t.Context(), nil))
	require.Len(t, b.Servers("Ready"), 1)
	for range 2 {
		require.NoError(t, b.p.Prepare(t.Context(), nil))
	}
	require.Empty(t, b.Servers("Ready"))
	require.Equal(t, []providers.Container{c}, b.list())
	require.NoError(t, b.p.Stop(t.Context(), c.ProviderID, 0))
	require.NoError(t, b.p.Prepare(t.Context(), nil))
	require.Nil(t, b.Get(fake.Fleets, demoFleet))
}

func TestAStudiosFleetIsUsedAndNeverChanged(t *testing.T) {
	b := newBench(t)
	b.build.Image, b.build.Agones.Fleet = "", "studio"
	require.True(t, b.p.Fits(b.build))
	require.ErrorContains(t, b.prepare(), "there is no Fleet studio")
	b.Put(fake.Fleets, `{"metadata": {"name": "studio"}, "spec": {"replicas": 1, "template": {"spec": {"ports": [{"name": "game"}]}}}}`)
	require.ErrorContains(t, b.prepare(), "has no port named voice-chat")
	delete(b.build.Ports, "voice-chat")
	require.NoError(t, b.prepare())

	await := b.watch()
	c := b.mustStart()
	require.True(t, c.Mapped)
	require.Equal(t, 10*time.Second, c.LinkWithin)
	require.NoError(t, b.p.Stop(t.Context(), c.ProviderID, 0))
	await(providers.Capacity)
	require.NoError(t, b.p.Prepare(t.Context(), nil))
	require.Zero(t, b.Count("patch fleets")+b.Count("delete fleets")+b.Count("patch fleetautoscalers"))
}

func TestWhatAnOperatorMustMendIsRefusedWithItsReasonAndRemedy(t *testing.T) {
	for name, c := range map[string]struct {
		spoil          func(*bench)
		reason, remedy string
	}{
		"no CRD":            {func(b *bench) { b.Set(fake.Faults{NoAgones: true}) }, "could not find the requested resource", "install Agones"},
		"denied apply":      {func(b *bench) { b.Set(fake.Faults{Denied: []string{"create fleets"}}) }, `cannot create resource "fleets"`, "rbac.yaml"},
		"denied allocation": {func(b *bench) { b.Set(fake.Faults{Denied: []string{"create gameserverallocations"}}) }, "create gameserverallocations", "rbac.yaml"},
		"rejected template": {func(b *bench) { b.Set(fake.Faults{Reject: "spec.ports: Duplicate value"}) }, "Duplicate value", "correct the build"},
		"overlay is a list": {func(b *bench) { b.build.Agones.Template = []byte(`[]`) }, "not a mapping", "spec.template"},
		"somebody's Fleet":  {func(b *bench) { b.Put(fake.Fleets, `{"metadata": {"name": "`+demoFleet+`"}}`) }, "lacks the label", "rename the build"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			c.spoil(b)
			_, err := b.start()
			require.ErrorIs(t, err, providers.ErrRefused)
			for _, said := range []string{err.Error(), b.troubles()} {
				require.Contains(t, said, c.reason)
				require.Contains(t, said, c.remedy)
			}
			require.Empty(t, b.Servers("Allocated"))

			b.Set(fake.Faults{})
			b.Delete(fake.Fleets, demoFleet)
			b.build.Agones.Template = nil
			require.NoError(t, b.prepare())
			b.mustStart()
		})
	}
}

func TestOneBuildsFaultDoesNotKeepTheOthersFromTheirFleets(t *testing.T) {
	b := newBench(t)
	bad := b.build
	bad.Name, bad.Agones = "bad", &providers.Fleet{Fleet: "missing"}
	require.ErrorContains(t, b.p.Prepare(t.Context(), []providers.Build{bad, b.build}), "build bad")
	require.Len(t, b.Servers("Ready"), 1)
}

func TestAnAllocationIsRepeatedOnlyAfterContention(t *testing.T) {
	for _, faults := range []fake.Faults{{LostReplies: 1}, {LateErrors: 1}} {
		b := newBench(t)
		b.Set(faults)
		_, err := b.p.Start(t.Context(), "lost", b.build, providers.Assignment{})
		require.Error(t, err)
		require.NotErrorIs(t, err, providers.ErrNoCapacity)
		require.NotErrorIs(t, err, providers.ErrRefused)
		require.Equal(t, 1, b.Count("create gameserverallocations"))
		require.Equal(t, "lost", b.list()[0].ID)
	}
	b := newBench(t)
	b.Set(fake.Faults{Contentions: 2})
	b.mustStart()
	b.Set(fake.Faults{Contentions: 1000})
	_, err := b.start()
	require.ErrorIs(t, err, providers.ErrNoCapacity)
	require.Len(t, b.list(), 1)
}

func TestAnUnreachableClusterHasNoCapacityAndNoList(t *testing.T) {
	b := newBench(t)
	b.mustStart()
	b.Disconnect()
	_, err := b.p.List(t.Context())
	require.Error(t, err)
	for _, b.p = range []*agones.Provider{b.p, b.open("ours")} {
		_, err = b.start()
		require.ErrorIs(t, err, providers.ErrNoCapacity)
	}
	require.Contains(t, b.troubles(), "cannot be reached")
}

func TestAServerOnALostNodeIsStoppedOnce(t *testing.T) {
	b := newBench(t)
	stopped, evicted := b.mustStart(), b.mustStart()
	await := b.watch()
	b.Set(fake.Faults{LostNode: true})
	b.Delete(fake.GameServers, evicted.ProviderID)
	await(providers.Ended)
	require.NoError(t, b.p.Stop(t.Context(), stopped.ProviderID, time.Hour))
	evicted.Exit, evicted.Lost = "GameServer "+evicted.ProviderID+" was deleted", true
	require.Equal(t, []providers.Container{evicted}, b.list())

	b.p = b.open("ours")
	for _, c := range b.list() {
		require.NoError(t, b.p.Stop(t.Context(), c.ProviderID, 0))
	}
	require.Empty(t, b.list())
	require.Equal(t, 1, b.Count("delete gameservers"))
}

func TestAGameThatKeepsDyingBeforeReadyIsRefusedUntilOneIsReady(t *testing.T) {
	b := newBench(t)
	await := b.watch()
	b.Set(fake.Faults{Booting: true})
	_, err := b.start()
	require.ErrorIs(t, err, providers.ErrNoCapacity)
	require.Contains(t, b.troubles(), "calls Ready")
	for range 3 {
		b.Crash(b.Servers("Scheduled")[0].Name())
	}
	require.Eventually(t, func() bool { _, err := b.start(); return errors.Is(err, providers.ErrRefused) }, time.Minute, 10*time.Millisecond)
	b.Set(fake.Faults{})
	await(providers.Capacity)
	b.Set(fake.Faults{Booting: true})
	b.mustStart()
	_, err = b.start()
	require.ErrorIs(t, err, providers.ErrNoCapacity)
}

func TestADeniedWatchBacksOff(t *testing.T) {
	b := newBench(t)
	b.Set(fake.Faults{Denied: []string{"watch gameservers"}})
	began := time.Now()
	b.watch()
	require.Eventually(t, func() bool { return b.Count("list gameservers") >= 2 }, time.Minute, 10*time.Millisecond)
	require.Greater(t, time.Since(began), 500*time.Millisecond)
}

func TestTheManifestGrantsExactlyTheVerbsThatAreUsedAndChecked(t *testing.T) {
	var granted, documents []string
	for _, name := range []string{"rbac.yaml", "rbac-nodes.yaml"} {
		file, err := os.ReadFile("../../deploy/agones/" + name)
		require.NoError(t, err)
		documents = append(documents, strings.Split(string(file), "---")...)
	}
	for _, document := range documents {
		var role struct {
			Rules []struct{ Resources, Verbs []string }
		}
		require.NoError(t, yaml.Unmarshal([]byte(document), &role))
		for _, rule := range role.Rules {
			require.Len(t, rule.Resources, 1)
			for _, verb := range rule.Verbs {
				granted = append(granted, verb+" "+rule.Resources[0])
			}
		}
	}

	b := newBench(t)
	b.watch()
	require.NoError(t, b.p.Stop(t.Context(), b.mustStart().ProviderID, 0))
	for range 2 {
		require.NoError(t, b.p.Prepare(t.Context(), nil))
	}
	b.await("a watch of the nodes", func() bool { return b.Count("watch nodes") > 0 })
	b.Set(fake.Faults{Denied: []string{"watch nodes"}})
	b.p = b.open("ours")
	b.watch()
	b.await("a list in its place", func() bool { return b.Count("list nodes") > 0 })
	used := map[string]bool{}
	for _, call := range b.Calls() {
		used[call] = true
	}
	require.ElementsMatch(t, granted, slices.Collect(maps.Keys(used)))
	for _, call := range granted {
		b.Set(fake.Faults{Denied: []string{call}})
		require.Contains(t, b.troubles(), "may not "+call)
	}
}

func TestNewSaysWhatIsWrongWithTheCredentials(t *testing.T) {
	b := newBench(t)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	t.Setenv("KUBECONFIG", b.Kubeconfig)
	empty := filepath.Join(t.TempDir(), "empty")
	require.NoError(t, os.WriteFile(empty, nil, 0o600))
	for want, o := range map[string]agones.Options{
		"no in-cluster credentials": {},
		"needs a kubeconfig":        {Context: "fake"},
		"check the path":            {Kubeconfig: empty + "-missing"},
		"no current context":        {Kubeconfig: empty},
		"elsewhere":                 {Kubeconfig: b.Kubeconfig, Context: "elsewhere"},
		"is not a namespace":        {Kubeconfig: b.Kubeconfig, Namespace: "My Games"},
	} {
		o.Installation = "ours"
		_, err := agones.New(o)
		require.ErrorContains(t, err, want)
	}
}

func TestFitsNeedsTheSDKAndSomethingToRun(t *testing.T) {
	b := newBench(t)
	require.False(t, b.p.Fits(providers.Build{SDK: providers.SDKNone, Image: "example/demo:1"}))
	require.False(t, b.p.Fits(providers.Build{SDK: providers.SDKAgones, Command: []string{"./game"}}))
}

func TestASecretIsReadFromTheClustersSecret(t *testing.T) {
	b := newBench(t)
	b.build.Env = map[string]string{"DB": "postgres://game:{secret.db}@db"}
	require.NoError(t, b.prepare())
	fleet := b.Get(fake.Fleets, demoFleet).JSON("spec", "template")
	reference := strings.Index(fleet, `{"key":"DB","name":"worldtree-game-secrets"}`)
	require.Positive(t, reference, fleet)
	// Kubernetes expands only what is defined earlier.
	require.Greater(t, strings.Index(fleet, "postgres://game:$(WORLDTREE_GAME_SECRET_DB)@db"), reference)
}
