package api

import (
	"cmp"
	"context"

	"github.com/worldtree/worldtree/internal/manager/messages"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

type publishingToWorld struct {
	ProxyPath
	Body wire.NewMessage
}

type publishingToRealm struct {
	Realm string `path:"realm"`
	Body  wire.NewMessage
}

func (a *API) messageRoutes() {
	const tag = "Messages"
	route(a, op("publishToWorld", "POST /v1/proxies/{proxy}/messages", staff, tag,
		"Send a message to the games of a world that subscribe to its topic"),
		func(ctx context.Context, by call, in *publishingToWorld) (*struct{}, error) {
			p, err := a.Catalog.Get(ctx, by.Caller, in.Proxy)
			return a.publish(messages.Member{ID: by.ID, ProxyID: p.ID}, wire.ScopeWorld, in.Body, err)
		})
	route(a, op("publishToRealm", "POST /v1/realms/{realm}/messages", staff, tag,
		"Send a message to the games of a realm that subscribe to its topic"),
		func(ctx context.Context, by call, in *publishingToRealm) (*struct{}, error) {
			err := a.Catalog.CheckRealm(ctx, in.Realm)
			return a.publish(messages.Member{ID: by.ID, Realm: in.Realm}, wire.ScopeRealm, in.Body, err)
		})
}

// publish does nothing after a refusal, or while only this replica's games would get the message.
func (a *API) publish(by messages.Member, scope string, m wire.NewMessage, refusal error) (*struct{}, error) {
	_, outage := a.health.UpSince()
	if err := cmp.Or(refusal, outage, checkUTF8(m.Data)); err != nil {
		return nil, err
	}
	return nil, a.Messages.Publish(by, wire.Topic{Scope: scope, Name: m.Topic}, m.Data)
}
