package providers

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPortBlocks(t *testing.T) {
	for name, tc := range map[string]struct {
		ports map[string]Port
		slots int
		want  []PortBlock
	}{
		"neighbours, in order": {
			map[string]Port{"game": {2456, "udp"}, "beacon": {2457, "udp"}, "admin": {80, "tcp"}}, 1,
			[]PortBlock{{{"game"}, {"beacon"}}, {{"admin"}}},
		},
		"TCP and UDP share, and a third cannot": {
			map[string]Port{"a": {1, "udp"}, "b": {1, "tcp"}, "c": {1, "udp"}, "d": {2, "tcpudp"}, "e": {2, "tcp"}}, 1,
			[]PortBlock{{{"a", "b"}, {"d"}}, {{"c"}}, {{"e"}}},
		},
		"each slot has the layout": {
			map[string]Port{"game": {1, "udp"}, "web": {1, "tcp"}, "query": {2, "udp"}}, 2,
			[]PortBlock{{{"game", "web"}, {"query"}}, {{"game-2", "web-2"}, {"query-2"}}},
		},
		"slots are not neighbours": {
			map[string]Port{"game": {1, "udp"}}, 3, []PortBlock{{{"game"}}, {{"game-2"}}, {{"game-3"}}},
		},
	} {
		require.Equal(t, tc.want, Build{Ports: tc.ports, InstancesPerContainer: tc.slots}.Packed().PortBlocks(), name)
	}
}
