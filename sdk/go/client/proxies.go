package client

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
	"strconv"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// ProxyFilter narrows the world browser. Its zero value lists the public proxies that have not ended.
type ProxyFilter struct {
	Search, Profile, Mode, Region, Realm string
	State                                wire.State
	HasPassword, HasRoom                 *bool
	// Mine lists the caller's own proxies, and All everybody's, for admins.
	Mine, All bool
	// Visited lists those that the caller has been in.
	Visited bool
	// Settings are the values that public settings must have, by key.
	Settings map[string]string
	// Sort is "players", "name" or "created".
	Sort string
}

func (f ProxyFilter) query() url.Values {
	query := queryOf("q", f.Search, "profile", f.Profile, "mode", f.Mode, "region", f.Region, "realm", f.Realm,
		"state", string(f.State), "mine", ifSet(f.Mine), "all", ifSet(f.All), "visited", ifSet(f.Visited), "sort", f.Sort)
	for key, value := range f.Settings {
		query.Set("setting."+key, value)
	}
	for name, value := range map[string]*bool{"has_password": f.HasPassword, "has_room": f.HasRoom} {
		if value != nil {
			query.Set(name, strconv.FormatBool(*value))
		}
	}
	return query
}

// Proxies lists proxies. It wakes none.
func (c *Client) Proxies(ctx context.Context, f ProxyFilter) iter.Seq2[wire.Proxy, error] {
	return all[wire.Proxy](ctx, c, route("proxies"), f.query)
}

// ProxyPage reads one page of Proxies. The first has no cursor, and a limit of 0 is the manager's default.
func (c *Client) ProxyPage(
	ctx context.Context, f ProxyFilter, limit int, cursor string,
) (wire.Page[wire.Proxy], error) {
	return page[wire.Proxy](ctx, c, route("proxies"), f.query(), limit, cursor)
}

// Proxy reads a proxy. Here and elsewhere, proxy is an id or a code.
func (c *Client) Proxy(ctx context.Context, proxy string) (wire.Proxy, error) {
	return get[wire.Proxy](ctx, c, "proxies", proxy)
}

// CreateProxy creates one proxy, even if an answer is lost and the call is repeated.
func (c *Client) CreateProxy(ctx context.Context, p wire.NewProxy) (wire.Proxy, error) {
	return fetch[wire.Proxy](ctx, c, request{
		method: http.MethodPost, path: route("proxies"), body: p, key: rand.Text(),
	})
}

// UpdateProxy changes the fields that patch sets.
func (c *Client) UpdateProxy(ctx context.Context, proxy string, patch wire.ProxyPatch) (wire.Proxy, error) {
	return fetch[wire.Proxy](ctx, c, request{method: http.MethodPatch, path: route("proxies", proxy), body: patch})
}

// EndProxy ends a proxy for good and has its collection archived. Its history stays.
func (c *Client) EndProxy(ctx context.Context, proxy string) error {
	return c.do(ctx, request{method: http.MethodDelete, path: route("proxies", proxy)})
}

// Save reads one of a proxy's saves. For services and admins.
func (c *Client) Save(ctx context.Context, proxy, scope, key string) (wire.Save, error) {
	return get[wire.Save](ctx, c, "proxies", proxy, "saves", scope, key)
}

// Saves lists a proxy's saves, or those of one scope. For services and admins.
func (c *Client) Saves(ctx context.Context, proxy, scope string) iter.Seq2[wire.SaveInfo, error] {
	return all[wire.SaveInfo](ctx, c, route("proxies", proxy, "saves"), func() url.Values {
		return queryOf("scope", scope)
	})
}

// WriteSave replaces a revision of the save that which names, and returns the new one. For services and admins.
// It is never repeated: after an *Unreachable, read the save to learn whether it was written.
func (c *Client) WriteSave(ctx context.Context, proxy string, which wire.SaveInfo, data json.RawMessage) (int64, error) {
	written, err := fetchOnce[wire.Written](ctx, c, request{
		method: http.MethodPut, path: route("proxies", proxy, "saves", which.Scope, which.Key),
		query: queryOf("character", which.Character), body: wire.NewSave{Revision: which.Revision, Data: data},
	})
	return written.Revision, err
}

// Profiles lists the kinds of world that the caller may create.
func (c *Client) Profiles(ctx context.Context) ([]wire.Profile, error) {
	listed, err := get[wire.Page[wire.Profile]](ctx, c, "profiles")
	return listed.Items, err
}
