package api

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
)

func TestAJoinsGuardAllocatesNothing(t *testing.T) {
	l := newLoad(config.Default().Limits)
	require.Zero(t, testing.AllocsPerRun(100, func() {
		p, err := l.enter(joins, players, "ada", 1)
		if err != nil || p.wait(time.Second) == 0 {
			t.Fatal("refused", err)
		}
		p.leave()
	}))
	require.Zero(t, l.held[joins][players].Load())
	require.Zero(t, l.held[waits][players].Load())
}

func TestAddressOf(t *testing.T) {
	t.Parallel()
	proxies := trust([]string{"10.0.0.0/8", "fd00::/8", "fe80::/10", "::ffff:192.0.2.0/120"})
	const proxy, client = "10.0.0.1:80", "203.0.113.7"
	for name, c := range map[string]struct {
		peer  string
		lines []string
		want  string
	}{
		"other headers alone":   {proxy, nil, "10.0.0.1"},
		"an untrusted peer":     {"198.51.100.1:80", []string{client}, "198.51.100.1"},
		"loopback":              {"127.0.0.1:80", []string{client}, "127.0.0.1"},
		"a private network":     {"192.168.0.1:80", []string{client}, "192.168.0.1"},
		"one proxy":             {proxy, []string{client}, client},
		"two proxies":           {proxy, []string{client + " ,\t10.0.0.2"}, client},
		"a forged left part":    {proxy, []string{"198.51.100.9, 10.0.0.9, " + client}, client},
		"garbage on the left":   {proxy, []string{"<b>,," + client}, client},
		"several lines":         {proxy, []string{"198.51.100.9", client, "10.0.0.2"}, client},
		"a port":                {proxy, []string{client + ":4711"}, client},
		"IPv6":                  {"[fd00::1]:80", []string{"2001:DB8::1"}, "2001:db8::1"},
		"IPv6 with a port":      {proxy, []string{"[2001:db8::1]:4711"}, "2001:db8::1"},
		"a zone":                {"[fe80::1%eth0]:80", []string{"2001:db8::1%<b>"}, "2001:db8::1"},
		"IPv4 as IPv6":          {"[::ffff:10.0.0.1]:80", []string{"::ffff:" + client}, client},
		"a network so written":  {"192.0.2.5:80", []string{client}, client},
		"garbage from a proxy":  {proxy, []string{"198.51.100.9, unknown"}, "10.0.0.1"},
		"an empty hop":          {proxy, []string{"198.51.100.9,"}, "10.0.0.1"},
		"a caller in the cloud": {proxy, []string{"10.0.0.3, 10.0.0.2"}, "10.0.0.3"},
	} {
		r := &http.Request{RemoteAddr: c.peer, Header: http.Header{"X-Forwarded-For": c.lines, "X-Real-Ip": {"198.51.100.8"}, "Forwarded": {"for=198.51.100.8"}}}
		require.Equal(t, c.want, proxies.addressOf(r).String(), name)
		require.Equal(t, parseHop(c.peer), trust(nil).addressOf(r), name)
	}
}
