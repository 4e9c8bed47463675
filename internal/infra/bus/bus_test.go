package bus_test

import (
	"crypto/rand"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/redis"
	"github.com/worldtree/worldtree/internal/testkit/stores"
)

func TestMain(m *testing.M) { stores.Main(m) }

// replica runs a bus until the test ends, and returns once it hears the others.
func replica(t *testing.T, url, channel string) (*bus.Bus, <-chan struct{}) {
	client, err := redis.Connect(url)
	require.NoError(t, err)
	b, missed := bus.New(client, channel), make(chan struct{}, 1)
	b.Wake(bus.Missed, bus.All, missed)
	var running sync.WaitGroup
	running.Go(func() { b.Run(t.Context()) })
	t.Cleanup(func() {
		running.Wait()
		client.Close()
	})
	receive(t, missed)
	return b, missed
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(30 * time.Second):
		t.Fatal("nothing came")
	}
	return value
}

func heard(b *bus.Bus, kind bus.Kind, key string) (<-chan bus.Hint, func()) {
	hints := make(chan bus.Hint, 10)
	return hints, b.Listen(kind, key, func(h bus.Hint) { hints <- h })
}

func TestAHintReachesEachReplicaOnce(t *testing.T) {
	url, channel := stores.Redis(t), rand.Text()
	here, _ := replica(t, url, channel)
	there, _ := replica(t, url, channel)
	own, _ := heard(here, bus.Proxy, bus.All)
	others, _ := heard(there, bus.Proxy, "a")

	here.Local(bus.Hint{Kind: bus.Proxy, Keys: []string{"a", "local"}})
	here.Notify(bus.Proxy, "b")
	here.Notify(bus.Access, "a")
	here.Notify(bus.Proxy, "a", "c")
	require.Equal(t, []string{"a", "c"}, receive(t, others).Keys, "only hints of that kind and key, and no local one")

	// Redis keeps their order, so an echo of the first replica's own would come before this.
	there.Notify(bus.Proxy, "last")
	for _, keys := range [][]string{{"a", "local"}, {"b"}, {"a", "c"}, {"last"}} {
		require.Equal(t, keys, receive(t, own).Keys)
	}
}

func TestAListenerThatHasStoppedHearsNothing(t *testing.T) {
	b, _ := replica(t, stores.Redis(t), rand.Text())
	stopped, stop := heard(b, bus.Party, "ada")
	listening, _ := heard(b, bus.Party, "ada")
	stop()
	b.Notify(bus.Party, "ada")
	require.Len(t, listening, 1)
	require.Empty(t, stopped)
}

func TestAReplicaIsToldThatItMayHaveMissedHints(t *testing.T) {
	server := stores.OwnRedis(t)
	_, missed := replica(t, server.URL, "hints")
	server.Stop()
	require.Empty(t, missed)
	server.Start()
	receive(t, missed)
}
