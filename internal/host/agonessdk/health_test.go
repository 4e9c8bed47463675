package agonessdk

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/leaks"
	"github.com/worldtree/worldtree/providers"
)

func TestMain(m *testing.M) { leaks.Main(m) }

func TestHealthCountsSilentPeriodsAfterTheDelay(t *testing.T) {
	for name, c := range map[string]struct {
		health providers.Health
		pings  []time.Duration
		lasts  time.Duration
		fails  bool
	}{
		"silent":       {lasts: 220 * time.Second, fails: true},
		"pings, hangs": {pings: []time.Duration{215 * time.Second, 315 * time.Second}, lasts: 420 * time.Second, fails: true},
		"disabled":     {health: providers.Health{Disabled: true}, lasts: time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, began := New(GameServer{Health: c.health}), time.Now()
				for _, at := range c.pings {
					time.AfterFunc(at, func() { _, _ = s.ping(t.Context(), nil) })
				}
				ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
				defer cancel()
				require.Equal(t, c.fails, s.checkHealth(ctx) != nil)
				require.Equal(t, c.lasts, time.Since(began))
			})
		})
	}
}
