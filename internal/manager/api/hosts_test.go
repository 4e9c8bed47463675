package api_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/host/agent"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/manager"
	sdk "github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func TestAnAdminManagesHosts(t *testing.T) {
	t.Parallel()
	s := newSite(t, func(o *manager.Options) {
		o.Config.Providers = []config.Provider{{Name: "metal", Kind: config.KindHosts, Region: "eu"}}
	})
	ctx, admin := t.Context(), sdk.New(s.replica().url, s.admin)
	names, ended := []string{"a", "rack 1/b"}, make(chan error, 2)
	for _, name := range names {
		o := agent.Options{URL: s.url, Token: token(t, auth.Host, name), Dir: t.TempDir(), PortLow: 7500, PortHigh: 7500, MaxCPU: 1, MaxMemory: 1}
		go func() { ended <- agent.Run(ctx, o) }()
		require.Eventually(t, func() bool {
			h, err := admin.Host(ctx, name)
			return err == nil && h.State == "active"
		}, patience, 20*time.Millisecond)
	}

	first := as[wire.Page[wire.Host]](s.do(s.admin, "GET /v1/hosts?limit=1", nil))
	h := first.Items[0]
	require.Equal(t, []string{"a", "metal", "eu", "127.0.0.1"}, []string{h.Name, h.Provider, h.Region, h.Address})
	second := as[wire.Page[wire.Host]](s.do(s.admin, "GET /v1/hosts?limit=1&cursor="+*first.NextCursor, nil))
	require.Equal(t, names[1], second.Items[0].Name)
	require.Nil(t, second.NextCursor)
	require.Eventually(t, func() bool {
		log, err := admin.HostLog(ctx, names[1])
		return err == nil && log != ""
	}, patience, 20*time.Millisecond)
	s.do(s.admin, "GET /v1/hosts/a%00", nil).refused(404, wire.NotFound)

	state := func(h wire.Host, err error) string {
		require.NoError(t, err)
		return h.State
	}
	for _, name := range names {
		require.Equal(t, "cordoned", state(admin.CordonHost(ctx, name)))
		require.Equal(t, "draining", state(admin.DrainHost(ctx, name)))
		require.Equal(t, "active", state(admin.ActivateHost(ctx, name)))
		require.Equal(t, wire.Conflict, sdk.CodeOf(admin.ForgetHost(ctx, name)))
		require.Equal(t, "revoked", state(admin.RevokeHost(ctx, name)))
		require.ErrorIs(t, <-ended, agent.ErrRevoked)
	}
	s.do(token(t, auth.Host, "a"), "GET /v1/hosts/link", nil).refused(403, wire.Forbidden)

	require.Eventually(t, func() bool {
		h, err := admin.ActivateHost(ctx, "a")
		return err == nil && h.State == "silent"
	}, patience, 20*time.Millisecond)
	require.NoError(t, admin.ForgetHost(ctx, "a"))
	left, err := sdk.Collect(admin.Hosts(ctx), 0)
	require.NoError(t, err)
	require.Len(t, left, 1)
	require.Equal(t, names[1], left[0].Name)
}
