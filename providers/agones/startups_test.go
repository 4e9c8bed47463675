package agones

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWhichEndsBeforeReadyCount(t *testing.T) {
	const (
		made     = ">Scheduled "
		exited   = "Scheduled>Shutdown Shutdown> "
		gameOver = "Allocated>Shutdown Shutdown> "
	)
	server := func(state string) *gameServer {
		if state == "" {
			return nil
		}
		return &gameServer{Status: serverStatus{State: state}}
	}
	for name, c := range map[string]struct {
		changes string
		want    int
	}{
		"exits that are replaced": {made + strings.Repeat(exited+made, 3), 3},
		"crashes, each once":      {made + strings.Repeat("Scheduled>Unhealthy Unhealthy>Shutdown Shutdown> "+made, 2), 2},
		"scaling down":            {strings.Repeat(made, 5) + strings.Repeat(exited, 4), 0},
		// A Fleet replaces a game that has ended at once, and its autoscaler then takes the new server away.
		"games that end":          {strings.Repeat(gameOver+made+exited, 5), 0},
		"many that end at once":   {strings.Repeat(gameOver+made, 5) + strings.Repeat(exited, 5) + "Ready>Allocated " + made, 0},
		"exits on a busy Fleet":   {made + strings.Repeat(gameOver+made+exited+made, 3), 3},
		"spares that were Ready":  {strings.Repeat("Ready>Shutdown "+made+"Ready>Unhealthy "+made, 3), 0},
		"one Ready forgives them": {made + strings.Repeat(exited+made, 3) + exited + "Scheduled>Ready " + made, 0},
	} {
		s := newStartups()
		for change := range strings.FieldsSeq(c.changes) {
			before, after, _ := strings.Cut(change, ">")
			s.observe(server(before), server(after))
		}
		require.Equal(t, c.want, s.releases[release{}].failed, name)
	}
}
