package seats_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestASeatWrittenFromItsOffersTextReadsAsTheFullAnswerDoes(t *testing.T) {
	s := openSeats(t, stores.Redis(t), func(string) {})
	for proxy, launch := range map[string]string{"plain": "", "launched": "game://{proxy}/{ticket}"} {
		connection := &wire.Connection{Host: "h", Ports: map[string]int{"game": 7}, URL: "ws://h/?a=\"<ü>\"\n&b", LaunchURL: launch}
		where := wire.Joined{CollectionID: "c", InstanceID: "i", Channel: "town:alpha", Connection: connection}
		require.NoError(t, s.Renew(t.Context(), proxy, seats.Offer{Where: where, Zone: "town", Link: 1, MaxPlayers: 2, Joinable: true, Life: time.Hour}))
		for _, player := range []string{"ada", "ada", "bob", "cy"} {
			answer, err := s.Join(t.Context(), proxy, alone(seats.Terms{Revision: 1}, player, "", "for-"+player, "town", &seats.Last{}))
			require.NoError(t, err)
			if launch != "" || player == "cy" {
				require.Nil(t, answer.PlainJSON(), "it has a URL to fill in, or is queued")
				continue
			}
			full, err := json.Marshal(answer.Joined(proxy))
			require.NoError(t, err)
			require.Equal(t, string(full), string(answer.PlainJSON()))
			require.Equal(t, connection, answer.Joined(proxy).Connection)
		}
	}
}
