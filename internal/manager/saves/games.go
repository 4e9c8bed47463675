package saves

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/manager/backend"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/manager/quota"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// instanceTransfers is how many of the uploads, and of the downloads, may be one instance's.
	instanceTransfers = 4
	// instanceRequests is how many requests one instance may have running or waiting.
	instanceRequests = 64
	// gameSlotTimeout is long, since a refused game loses its place. It is below the wrapper's timeout for a request.
	gameSlotTimeout = 90 * time.Second
)

// Games runs the transfers of game servers, with slots that no service or owner can take.
// Uploads and downloads are apart too, so that worlds that wake do not hold up those that drain.
type Games struct {
	// saves is not the one that serves people, so its slots for queries are the games' alone.
	saves *Saves
	all   transferSlots

	mu        sync.Mutex
	instances map[string]*share
}

type transferSlots struct{ uploads, downloads slots }

func newTransferSlots(n int, whose string) transferSlots {
	return transferSlots{
		newSlots(n, gameSlotTimeout, "uploads of "+whose),
		newSlots(n, gameSlotTimeout, "downloads of "+whose),
	}
}

// share is one instance's part of the slots.
type share struct {
	transferSlots
	requests int
}

// NewGames returns the transfers of the catalog's instances.
func NewGames(b *backend.Backend, c *catalog.Catalog, quotas *quota.Quotas, limits config.Saves) *Games {
	return &Games{
		saves: New(b, c, quotas, limits), all: newTransferSlots(maxTransfers, "games"), instances: map[string]*share{},
	}
}

// Transfer is one request of an instance.
type Transfer struct {
	*Progress
	By db.InstanceGetRow

	saves    *Saves
	own, all transferSlots
}

// Serve runs one request of an instance, unless that has too many already.
func (g *Games) Serve(by db.InstanceGetRow, serve func(*Transfer) error) error {
	own, requests := g.count(by.Instance.ID, 1)
	defer g.count(by.Instance.ID, -1)
	if requests > instanceRequests {
		return world.Shed(wire.Unavailable, "this instance has too many transfers under way")
	}
	return serve(&Transfer{Progress: g.saves.progressOf(by.Instance), By: by, saves: g.saves, own: own, all: g.all})
}

// count changes the number of an instance's requests. Its share is kept only while there are any.
func (g *Games) count(instanceID string, change int) (transferSlots, int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	s := g.instances[instanceID]
	if s == nil {
		s = &share{transferSlots: newTransferSlots(instanceTransfers, "this instance")}
		g.instances[instanceID] = s
	}
	s.requests += change
	if s.requests == 0 {
		delete(g.instances, instanceID)
	}
	return s.transferSlots, s.requests
}

func (t *Transfer) uploading(ctx context.Context, work func() error) error {
	return t.own.uploads.do(ctx, func() error { return t.all.uploads.do(ctx, work) })
}

func (t *Transfer) downloading(ctx context.Context, work func() error) error {
	return t.own.downloads.do(ctx, func() error { return t.all.downloads.do(ctx, work) })
}

// Download is Saves.Download for a game.
func (t *Transfer) Download(ctx context.Context, name db.SaveGetParams, begin func(wire.Save) io.Writer) error {
	return t.downloading(ctx, func() error { return t.saves.download(ctx, name, begin) })
}
