package link_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/worldtest"
)

func TestALinkIsReadNoFasterThanItsSavesAreStored(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, worldtest.Plain)
	g, _ := w.Wake("ada", "home")
	g.Silence()
	g.Save("world", "k", 0, "0").Is("saved")
	neighbour, seat := w.Wake("bob", "other")

	release := w.Hold("SELECT FROM saves FOR UPDATE")
	const saves = 40
	var sent atomic.Int32
	data := strings.Repeat("x", 1<<20)
	go func() {
		for n := range saves {
			g.Send(fmt.Sprintf(`{"type":"save","scope":"world","key":%q,"revision":%d,"data":"%s"}`, "k"+strings.Repeat("+", n), 1-min(n, 1), data))
			sent.Add(1)
		}
	}()
	g.Expect("heartbeat") // which it could not have got through
	neighbour.Leave(neighbour.Admit(seat.Ticket), "1").Is("left")
	require.Less(t, int(sent.Load()), saves, "all of it is in memory")

	release()
	for n := 1; n < saves; n++ {
		w.Eventually("the next save", func() bool { return w.Count(`SELECT count(*) FROM saves WHERE key LIKE 'k+%'`) >= n })
	}
}
