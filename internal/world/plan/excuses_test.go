package plan_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/world/plan"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestNoGameIsBlamedForAnothersTrouble(t *testing.T) {
	type want = []string
	delay := func(s *sim, ago time.Duration) { s.first().DelayedAt = s.Now.Add(-ago) }
	backedOff := func(s *sim) {
		s.Build.ID = "broken"
		s.Backoff = map[string]plan.Backoff{"town": {Failures: 6, FailedAt: s.Now, RetryAt: s.Now.Add(30 * time.Second), Build: "broken", StartFailure: "exit 1"}}
	}
	for _, c := range []struct {
		name  string
		given func(*sim)
		want  want
	}{
		{"a game that was heard is not silent", func(s *sim) { s.run(1); s.Now = s.Now.Add(9 * time.Hour); delay(s, 59*time.Second) }, nil},
		{"until link_timeout after the delay", func(s *sim) { s.run(1); s.Now = s.Now.Add(time.Hour); delay(s, time.Minute) },
			want{"failed 1: the game was silent for link_timeout (1m", "release [1]"}},
		{"a delay puts off a drain", func(s *sim) { s.run(1); s.archive(); s.skip(time.Minute); delay(s, plan.DrainGrace-1) }, want{"* waits: stopping"}},
		{"by its grace", func(s *sim) { s.run(1); s.archive(); s.skip(time.Minute); delay(s, plan.DrainGrace) },
			want{"stopped 1: admin; the game did not say done before ", "release [1]", "* waits: stopping"}},
		{"and not for ever", func(s *sim) { s.run(1); s.archive(); s.skip(plan.MaxTransferDelay + time.Minute); delay(s, 0) },
			want{"stopped 1: admin; the game did not say done before ", "release [1]", "* waits: stopping"}},
		{"a delay puts off start_timeout", func(s *sim) { s.starting(1); s.skip(5 * time.Minute); delay(s, time.Second) }, nil},

		{"a provider's fault is not the revision's", func(s *sim) {
			s.Build.OnTrial = true
			s.starting(1)
			s.Containers["1"] = plan.Container{State: wire.Gone, Reason: "timeout", ProviderFault: true}
		}, want{"failed 1: timeout", "town waits: start_failed"}},
		{"nor is a start that nobody confirms", func(s *sim) {
			s.Build.OnTrial = true
			s.starting(1)
			s.Containers["1"] = plan.Container{State: wire.Requested, AttemptAt: s.Now}
			s.skip(plan.StartCall + 2*time.Second)
		}, want{"failed 1: the provider did not confirm the start", "release [1]", "town waits: start_failed"}},

		{"a broken build waits out its back-off", func(s *sim) { backedOff(s); s.join("town", 1, 1) }, want{"town waits: start_failed"}},
		{"a fixed one does not", func(s *sim) { backedOff(s); s.join("town", 1, 1); s.Build.ID = "fixed" }, want{"open", "start town:alpha"}},
		{"nor for a start of the broken one", func(s *sim) { s.starting(1); backedOff(s); s.patch(); s.Build.ID = "fixed" },
			want{"start town:bravo", "drain 1 rollout"}},
		{"whose failure is not held against it", func(s *sim) { s.starting(1); s.patch(); s.crash(s.first()) }, want{"failed 1: exit 1"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newSim(t, town)
			c.given(s)
			require.Equal(t, c.want, steps(s.look()))
		})
	}
}
