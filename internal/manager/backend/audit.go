package backend

import (
	"context"
	"encoding/json"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/clock"
)

// Audit records who changed what.
type Audit struct{ clock *clock.Clock }

// Record adds an action to the audit log, in the transaction that makes it. proxyID may be empty.
func (a Audit) Record(
	ctx context.Context, q *db.Queries, by auth.Caller, action, proxyID string, detail map[string]any,
) error {
	fillTrail(ctx, action, proxyID, detail)
	entry := db.AuditAddParams{
		At: a.clock.Now(), Actor: by.ID, Role: string(by.Role), Action: action, Detail: []byte("{}"),
	}
	if proxyID != "" {
		entry.ProxyID = &proxyID
	}
	if detail != nil {
		var err error
		if entry.Detail, err = json.Marshal(detail); err != nil {
			return err
		}
	}
	return q.AuditAdd(ctx, entry)
}

// Trail is what a request has changed, for its line in the log. Record fills it in, before the commit.
type Trail struct{ Action, Proxy, Collection, Instance string }

type trailKey struct{}

// WithTrail has the changes that are made under the context noted in t.
func WithTrail(ctx context.Context, t *Trail) context.Context {
	return context.WithValue(ctx, trailKey{}, t)
}

// fillTrail keeps a request's last change, which for an apply is the one that sums it up.
func fillTrail(ctx context.Context, action, proxyID string, detail map[string]any) {
	if t, ok := ctx.Value(trailKey{}).(*Trail); ok {
		*t = Trail{Action: action, Proxy: proxyID}
		t.Collection, _ = detail["collection_id"].(string)
		t.Instance, _ = detail["instance_id"].(string)
	}
}
