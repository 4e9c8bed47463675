package link_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestABatchEndsAsItsRequestsWouldOneByOne(t *testing.T) {
	t.Parallel()
	for name, limit := range map[string]struct{ seats, cap, unticketed int }{
		"roomy": {40, 0, 0}, "few seats": {12, 0, 0}, "capped": {40, 12, 0},
		"seats taken without tickets": {40, 0, 28}, "cap reached without tickets": {80, 40, 28},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			oneByOne, outcomes := playRequests(t, limit.seats, limit.cap, limit.unticketed, false)
			together, _ := playRequests(t, limit.seats, limit.cap, limit.unticketed, true)
			require.Equal(t, oneByOne, together)
			for _, outcome := range []postgres.Outcome{postgres.OK, postgres.Replaced, postgres.Spent, postgres.Revoked, postgres.Elsewhere, postgres.Stale} {
				require.True(t, outcomes[outcome], outcome)
			}
			require.Equal(t, name != "roomy", outcomes[postgres.Full])
		})
	}
}

// playRequests makes the same waves of random requests each time, and returns their results and the rows that they leave.
func playRequests(t *testing.T, seats, limit, unticketed int, together bool) (told []string, outcomes map[postgres.Outcome]bool) {
	w, ctx := worldtest.New(t, worldtest.Worlds("max_players: 4", "")), t.Context()
	g, _ := w.Wake("first", "home")
	f := postgres.Fence{ProxyID: w.Proxy("home").ID, InstanceID: g.Assignment.InstanceID, Link: 1}
	g.Silence()
	_, err := w.DB.Exec(ctx, fmt.Sprintf(`UPDATE game_server_instances SET max_players = %[1]d, unticketed = %[5]d;
		UPDATE game_server_proxies SET max_players = %[2]d, access_revision = 1;
		INSERT INTO access_rules VALUES ('%[3]s', 'ban', 'p0', '', now());
		INSERT INTO visits SELECT 'p1', '%[3]s', n, '%[4]s', '', int4send(n), now(), now() FROM generate_series(1, 100) n`,
		seats, limit, f.ProxyID, f.InstanceID, unticketed))
	require.NoError(t, err)
	s, err := postgres.Open(ctx, w.DB.Config().ConnString(), w.Clock)
	require.NoError(t, err)
	defer s.Close()

	dice, visits := rand.New(rand.NewPCG(1, 2)), map[string]int64{}
	rarely := func() int { return dice.IntN(12) / 11 }
	maybe := func(text string) []byte { return [][]byte{nil, []byte(text), []byte(text)}[dice.IntN(3)] }
	outcomes = map[postgres.Outcome]bool{}
	for wave := range 24 {
		tx, err := w.DB.Begin(ctx)
		require.NoError(t, err)
		if together { // the lane waits, and so the wave piles up
			_, err = tx.Exec(ctx, "SELECT FROM game_server_instances FOR UPDATE")
			require.NoError(t, err)
		}
		var results []func()
		for n := range 20 {
			player, f := fmt.Sprint("p", dice.IntN(20)), f
			f.Link += rarely()
			var op *postgres.Op
			// Where seats are short, a leave that overtakes an admission makes room for it. So there a wave is of one kind.
			if mixed := seats-unticketed > 20 && limit == 0; mixed && dice.IntN(2) == 0 || !mixed && wave%2 == 0 {
				a := s.Admit(f, postgres.AdmitRequest{
					Player: player, Character: []string{"", "mage"}[rarely()], Ticket: fmt.Sprint(player, " ", wave/2*(1-rarely())),
					Revision: int64(1 - rarely()), Listed: []string{"ghost", "p2"},
				})
				op, results = &a.Op, append(results, func() {
					require.NoError(t, a.Wait())
					if outcomes[a.Outcome] = true; a.Visit != nil {
						visits[player] = *a.Visit
					}
					told = append(told, fmt.Sprintf("admit %s: %s %d %t %s %s", player, a.Outcome, visits[player], a.From != nil, a.Data, a.Position))
				})
			} else {
				save := wire.Part{
					Key: player, Visit: visits[player] - int64(rarely()), Data: maybe(fmt.Sprint(wave)), Position: maybe(fmt.Sprint(n)),
				}
				saved := s.SavePlayer(f, save, dice.IntN(3) > 0)
				op, results = &saved.Op, append(results, func() {
					require.NoError(t, saved.Wait())
					outcomes[saved.Outcome] = true
					told = append(told, fmt.Sprintf("save %s: %s %d", player, saved.Outcome, saved.Revision))
				})
			}
			if !together {
				require.NoError(t, op.Wait())
			}
		}
		require.NoError(t, tx.Rollback(ctx))
		for _, result := range results {
			result()
		}
	}
	rows, _ := w.DB.Query(ctx, `SELECT (player, number, persona, ticket, closed_at IS NULL, last_save)::text FROM visits
		UNION ALL SELECT (key, persona, revision, era, data, area, instance_id IS NULL, positions)::text FROM saves ORDER BY 1`)
	left, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	return append(told, left...), outcomes
}
