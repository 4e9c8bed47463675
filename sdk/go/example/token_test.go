package example_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// This is the README's token source, against a real manager.
func TestEventsOutlastAToken(t *testing.T) {
	t.Parallel()
	w := worldtest.New(t, "")
	tokens, err := auth.New(worldtest.Secret)
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), worldtest.Timeout)
	defer cancel()
	life := 4 * time.Second
	ann := w.Client("").AsSource(func(context.Context) (string, error) { return tokens.Mint(auth.Player, "ann", life) })
	for event, err := range ann.Events(ctx) {
		require.NoError(t, err)
		life = time.Hour
		switch event.Type {
		case wire.EventResync:
			_, err := ann.Party().Create(ctx)
			require.NoError(t, err)
		case wire.EventParty:
			require.Equal(t, "ann", event.Party.Leader)
			return
		}
	}
	t.Fatal("no private event came after the first token had expired")
}
