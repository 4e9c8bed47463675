package api

import (
	"context"
	"net"
	"net/http"
	"strconv"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

type proving struct {
	URL   string `query:"url" required:"true" maxLength:"2000" doc:"The URL at which the caller reaches the manager."`
	Nonce string `query:"nonce" required:"true" maxLength:"100" doc:"Random text, so that an earlier answer cannot be replayed."`
}

// prove answers only for the manager's own URLs, so that a stranger gains nothing by passing the question on.
func (a *API) prove(ctx context.Context, _ call, in *proving) (*body[wire.Proof], error) {
	own := in.URL == a.URL
	if local, ok := ctx.Value(http.LocalAddrContextKey).(*net.TCPAddr); ok {
		own = own || in.URL == "http://"+local.String() ||
			local.IP.IsLoopback() && in.URL == "http://localhost:"+strconv.Itoa(local.Port)
	}
	if !own {
		return nil, world.Invalid("url",
			"is neither this manager's WORLDTREE_URL nor the address that it was called at")
	}
	return reply(wire.Proof{Proofs: a.Tokens.Proofs(in.URL, in.Nonce)}, nil)
}
