package outbound

import (
	"math"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestRetryAfterIsSecondsOrADate(t *testing.T) {
	now := time.Date(2026, 3, 1, 18, 0, 0, 0, time.UTC)
	date := func(after time.Duration) string { return now.Add(after).Format(http.TimeFormat) }
	for value, want := range map[string]time.Duration{
		"": 0, "0": 0, "-5": 0, "soon": 0, date(-time.Hour): 0,
		"120": 2 * time.Minute, date(time.Minute): time.Minute, "99999999999999999999999": math.MaxInt32 * time.Second,
	} {
		require.Equal(t, want, retryAfter(http.Header{"Retry-After": {value}}, now), value)
	}
	slowClock := http.Header{"Date": {date(-time.Hour)}, "Retry-After": {date(time.Minute - time.Hour)}}
	require.Equal(t, time.Minute, retryAfter(slowClock, now))
}
