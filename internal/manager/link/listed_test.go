package link_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestAnEvictedVisitFillsItsSeatAfterALaterOneHasLeft(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Worlds("max_players: 1", ""))
	g, seat := w.Wake("ada", "home")
	old := g.Admit(seat.Ticket)
	_, later := w.Enter("ada", "home")
	g.Leave(later, "").Is("left")
	require.Equal(t, wire.StatusQueued, w.Join("bob", "home").Status)

	g.Silence()
	g.Leave(old, "").Is("left")
	w.Enter("bob", "home")
}

func TestARosterOlderThanAnAdmissionFreesNoSeatOnceTheVisitIsClosed(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Worlds("max_players: 1", ""))
	g, seat := w.Wake("ada", "home")
	g.Silence()
	ada := g.Admit(seat.Ticket)
	_, err := w.DB.Exec(t.Context(), "UPDATE visits SET closed_at = now()") // as an admission elsewhere does
	require.NoError(t, err)
	g.Send(`{"type":"heartbeat","players":[]}`)
	g.Load("world", "any") // answered after the roster
	require.Equal(t, wire.StatusQueued, w.Join("bob", "home").Status)

	g.Leave(ada, "").Is("left")
	w.Enter("bob", "home")
}

func TestARosterClosesNoVisitWhoseAdmissionWasAnsweredLate(t *testing.T) {
	t.Parallel()
	w, ctx := worldtest.New(t, worldtest.Worlds("max_players: 1", "")), t.Context()
	g, seat := w.Wake("ada", "home")
	g.Silence()
	tx, err := w.DB.Begin(ctx)
	require.NoError(t, err)
	defer func() { _ = tx.Rollback(ctx) }()
	_, err = tx.Exec(ctx, "LOCK visits IN SHARE MODE")
	require.NoError(t, err)
	g.Send(`{"type":"admit","id":"slow","ticket":"` + seat.Ticket + `"}`)
	w.Eventually("the admission waits", func() bool {
		return w.Count(`SELECT count(*) FROM pg_stat_activity
			WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE '%admit%'`) > 0
	})
	w.Clock.Advance(time.Minute)
	g.Ask(`{"type":"heartbeat","players":[]}`)
	require.NoError(t, tx.Rollback(ctx))
	g.Expect("admitted")
	g.Send(`{"type":"heartbeat","players":[]}`) // it crossed the answer
	const save = `{"type":"save","scope":"player","key":"ada","visit":1,"data":1}`
	g.Ask(save).Is("saved")

	// Two heartbeats after the answer, a roster is believed.
	w.Clock.Advance(time.Minute)
	g.Send(`{"type":"heartbeat","players":[]}`)
	w.Enter("bob", "home")
}

func TestAnAdmissionThatTheGameHasYetToHearOfFillsASeat(t *testing.T) {
	t.Parallel()
	for name, askers := range map[string]int{"one by one": 3, "as a set": 8} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, ctx := worldtest.New(t, worldtest.Worlds(fmt.Sprint("max_players: ", askers), "")), t.Context()
			g, _ := w.Wake("first", "home")
			f := postgres.Fence{ProxyID: w.Proxy("home").ID, InstanceID: g.Assignment.InstanceID, Link: 1}
			s, err := postgres.Open(ctx, w.DB.Config().ConnString(), w.Clock)
			require.NoError(t, err)
			defer s.Close()
			tx, err := w.DB.Begin(ctx)
			require.NoError(t, err)
			_, err = tx.Exec(ctx, "SELECT FROM game_server_instances FOR UPDATE") // the lane waits, and they pile up
			require.NoError(t, err)

			ahead := []string{"closed already"}
			var admissions []*postgres.Admission
			for n := range askers {
				player := fmt.Sprint("p", n)
				admissions = append(admissions, s.Admit(f, postgres.AdmitRequest{Player: player, Ticket: player, Revision: 1, Ahead: ahead}))
				ahead = append(ahead, player)
			}
			require.NoError(t, tx.Rollback(ctx))
			for n, a := range admissions {
				require.NoError(t, a.Wait())
				require.Equal(t, map[bool]postgres.Outcome{true: postgres.Full, false: postgres.OK}[n == askers-1], a.Outcome, n)
			}
		})
	}
}
