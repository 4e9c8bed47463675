package memory_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/leaks"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/providers/memory"
	"github.com/worldtree/worldtree/providers/providertest"
)

func TestMain(m *testing.M) { leaks.Main(m) }

func TestContract(t *testing.T) {
	providertest.Run(t, func(_ *testing.T, capacity int) providertest.Backend {
		var games sync.Map
		opened := map[string]*memory.Provider{}
		return providertest.Backend{
			Build: providers.Build{Ports: map[string]providers.Port{"game": {}, "beacon": {}}},
			Open: func(installation string) providers.Provider {
				if opened[installation] == nil {
					opened[installation] = memory.New(func(ctx context.Context, c providers.Container, _ providers.Build, a providers.Assignment) error {
						games.Store(c.ID, a)
						defer games.Delete(c.ID)
						<-ctx.Done()
						return nil
					})
					opened[installation].SetCapacity(capacity)
				}
				return opened[installation]
			},
			Reach: func(_ context.Context, c providers.Container) (providers.Assignment, error) {
				if a, ok := games.Load(c.ID); ok {
					return a.(providers.Assignment), nil
				}
				return providers.Assignment{}, errors.New("no answer")
			},
			Crash: func(c providers.Container) error {
				for _, p := range opened {
					p.Kill(c.ProviderID)
				}
				return nil
			},
		}
	})
}

func TestEveryWatcherHearsOfCapacityAndExits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := memory.New(func(context.Context, providers.Container, providers.Build, providers.Assignment) error {
			return errors.New("no such map")
		})
		p.SetCapacity(0)
		heard := make([][]providers.Hint, 2)
		for i := range heard {
			go p.Watch(t.Context(), func(h providers.Hint) { heard[i] = append(heard[i], h) })
		}
		synctest.Wait()
		p.SetCapacity(-1)
		_, err := p.Start(t.Context(), "a", providers.Build{}, providers.Assignment{})
		require.NoError(t, err)
		synctest.Wait()

		want := []providers.Hint{providers.Capacity, providers.Ended}
		require.Equal(t, [][]providers.Hint{want, want}, heard)
		list, err := p.List(t.Context())
		require.NoError(t, err)
		require.Equal(t, "no such map", list[0].Exit)
	})
}

func TestStopAbandonsAGameAfterGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := memory.New(func(context.Context, providers.Container, providers.Build, providers.Assignment) error {
			<-t.Context().Done()
			return nil
		})
		c, err := p.Start(t.Context(), "a", providers.Build{}, providers.Assignment{})
		require.NoError(t, err)
		began := time.Now()
		require.NoError(t, p.Stop(t.Context(), c.ProviderID, time.Minute))
		require.Equal(t, time.Minute, time.Since(began))
		list, err := p.List(t.Context())
		require.NoError(t, err)
		require.Empty(t, list)
	})
}
