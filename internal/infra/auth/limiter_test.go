package auth_test

import (
	"net/netip"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
)

func TestLimiter(t *testing.T) {
	now := time.Unix(1000, 0)
	l := auth.NewLimiter(3, func() time.Time { return now })
	take := func(key string) time.Duration {
		after, ok := l.Take(key)
		require.Equal(t, after == 0, ok)
		return after
	}
	require.Zero(t, l.Wait("a"))
	require.Equal(t, []time.Duration{0, 0, 0, 20 * time.Second}, []time.Duration{take("a"), take("a"), take("a"), take("a")})
	require.Equal(t, 20*time.Second, l.Wait("a"))

	require.Zero(t, take("b"))
	l.Refund("b")
	l.Refund("b")
	require.Zero(t, l.Wait("b"))
	require.Equal(t, 1, l.Keys())

	now = now.Add(25 * time.Second)
	require.Zero(t, take("a"))
	require.Equal(t, 15*time.Second, take("a"))

	for i := range auth.MaxKeys + 10 {
		l.Take(strconv.Itoa(i))
	}
	require.Equal(t, auth.MaxKeys, l.Keys())
	now = now.Add(time.Minute)
	take("a")
	require.Equal(t, 1, l.Keys())
}

func TestAddressKey(t *testing.T) {
	for addr, want := range map[string]string{
		"192.0.2.1":            "192.0.2.1",
		"::ffff:192.0.2.1":     "192.0.2.1",
		"2001:db8:1:2:3:4:5:6": "2001:db8:1:2::/64",
		"fe80::1%eth0":         "fe80::/64",
	} {
		require.Equal(t, want, auth.AddressKey(netip.MustParseAddr(addr)))
	}
}
