package backend

import "context"

// Trail is what a request has changed, for its line in the log. Audit fills it in, before the commit.
type Trail struct{ Action, Proxy, Collection, Instance string }

type trailKey struct{}

// WithTrail has the changes that are made under the context noted in t.
func WithTrail(ctx context.Context, t *Trail) context.Context {
	return context.WithValue(ctx, trailKey{}, t)
}

// note keeps a request's last change, which for an apply is the one that sums it up.
func note(ctx context.Context, action, proxyID string, detail map[string]any) {
	if t, ok := ctx.Value(trailKey{}).(*Trail); ok {
		*t = Trail{Action: action, Proxy: proxyID}
		t.Collection, _ = detail["collection_id"].(string)
		t.Instance, _ = detail["instance_id"].(string)
	}
}
