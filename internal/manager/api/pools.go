package api

import (
	"context"
	"net/http"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Hosts is what the routes need of the hosts providers.
type Hosts interface {
	Accept(serving context.Context, w http.ResponseWriter, r *http.Request, by auth.Caller, from string) error
	List(ctx context.Context, after string, limit int) ([]wire.Host, error)
	Get(ctx context.Context, name string) (wire.Host, error)
	SetMode(ctx context.Context, by auth.Caller, name, mode string) (wire.Host, error)
	Forget(ctx context.Context, by auth.Caller, name string) error
	Log(ctx context.Context, name string) ([]byte, error)
}

// Registry is what the routes need of the registry providers.
type Registry interface {
	Register(ctx context.Context, by auth.Caller, r wire.Registration) (wire.Registered, error)
	KeepAlive(ctx context.Context, by auth.Caller, address string, k wire.KeepAlive) (*wire.Assignment, error)
	Deregister(ctx context.Context, by auth.Caller, address string) error
	Allocate(ctx context.Context, a wire.Allocate) (wire.Allocated, error)
	Servers(ctx context.Context, after string, limit int) ([]wire.RegisteredServer, error)
}
