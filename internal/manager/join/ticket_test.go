package join

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestATicketSaysHowLongItsPlayerHasWaited(t *testing.T) {
	asked := time.UnixMilli(1_800_000_000_123)
	ticket := newTicket(asked)
	require.Regexp(t, `^[A-Za-f][\w-]{31}$`, ticket)
	require.NotEqual(t, ticket, newTicket(asked))
	for after, want := range map[time.Duration]float64{90 * time.Second: 90, -time.Second: 0} {
		seconds, known := Waited(ticket, asked.Add(after))
		require.True(t, known)
		require.Equal(t, want, seconds)
	}
	for _, other := range []string{"", "short", strings.Repeat("!", 32), strings.Repeat("x", 32), strings.Repeat("A", 32)} {
		_, known := Waited(other, asked)
		require.False(t, known, other)
	}
	require.Zero(t, testing.AllocsPerRun(100, func() { Waited(ticket, asked) }))
}

func BenchmarkWaited(b *testing.B) {
	ticket := newTicket(time.Now())
	for b.Loop() {
		Waited(ticket, time.Now())
	}
}
