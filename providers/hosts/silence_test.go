package hosts_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/providers/hosts/protocol"
)

// The probe of the database notices neither of these faults.
func TestAHostThatWasHeardIsNotSilent(t *testing.T) {
	t.Parallel()
	for fault, sql := range map[string]struct{ begin, end string }{
		"its row is locked": {"BEGIN; SELECT FROM hosts FOR UPDATE", "ROLLBACK"},
		"its reports fail":  {"ALTER TABLE hosts ADD CONSTRAINT fault CHECK (false) NOT VALID", "ALTER TABLE hosts DROP CONSTRAINT fault"},
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, everywhere)
			a := s.puppet("a", protocol.Hello{})
			c := s.start()
			_, err := s.sql.Exec(t.Context(), sql.begin)
			require.NoError(t, err)
			s.clock.Advance(2 * timeout)
			advanced := s.clock.Now()
			s.eventually(func(t *assert.CollectT) {
				a.say(func(*protocol.Report) {})
				require.True(t, s.pool.Backend.Delays.Last("host a").After(advanced))
			})
			require.Equal(t, c, s.only())

			require.NoError(t, a.conn.CloseNow())
			_, err = s.sql.Exec(t.Context(), sql.end)
			require.NoError(t, err)
			s.eventually(func(t *assert.CollectT) {
				s.clock.Advance(timeout)
				require.Contains(t, s.only().Exit, "silent")
			})
			require.True(t, s.only().Lost)
		})
	}
}
