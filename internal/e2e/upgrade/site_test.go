//go:build unix

package upgrade_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/demo/player"
	"github.com/worldtree/worldtree/internal/demo/protocol"
	"github.com/worldtree/worldtree/internal/testkit/child"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// site is an installation as its admin and one guest use it. Their tokens date from before the upgrade.
type site struct {
	t            *testing.T
	token        string
	admin, guest *client.Client
	runner       runnerFolder
}

func newSite(t *testing.T, url, token string, runner runnerFolder) site {
	s := site{t: t, token: token, admin: client.New(url, token), runner: runner}
	guest, err := s.admin.As("").Guest(s.ctx())
	require.NoError(t, err)
	s.guest = s.admin.As(guest.Token)
	return s
}

// ctx bounds one step.
func (s site) ctx() context.Context {
	ctx, cancel := context.WithTimeout(s.t.Context(), child.Timeout)
	s.t.Cleanup(cancel)
	return ctx
}

func (s site) apply(worlds string) {
	s.t.Helper()
	_, err := s.admin.Apply(s.ctx(), "worlds.yaml", []byte(worlds), false)
	require.NoError(s.t, err)
}

// visit is the guest in a demo game.
type visit struct {
	*player.Player
	instance  wire.Instance
	container record
}

func (s site) enter(proxy string) visit {
	s.t.Helper()
	seat, err := s.guest.Seat(s.ctx(), proxy, wire.Join{}, nil)
	require.NoError(s.t, err)
	p, err := player.Dial(s.ctx(), seat.Connection.URL, seat.Ticket)
	require.NoError(s.t, err)
	s.t.Cleanup(p.Close)
	v := visit{Player: p}
	until(s.t, "the container's record", func() bool {
		v.instance, err = s.admin.Instance(s.ctx(), seat.InstanceID)
		require.NoError(s.t, err)
		for id, r := range s.runner.records() {
			if id == v.instance.ContainerID || r.ClaimedAs == v.instance.ContainerID {
				v.container = r
			}
		}
		return v.container.ID != ""
	})
	return v
}

// play raises the guest's counter, and places the nth thing in a row, which returns once the manager has saved it.
func (s site) play(v visit, n int) {
	s.t.Helper()
	counter, err := v.Count(s.ctx())
	require.NoError(s.t, err)
	require.EqualValues(s.t, n, counter)
	at := v.Welcome.Map.Spawn
	require.NoError(s.t, v.Place(s.ctx(), protocol.Tile{X: at.X + n, Y: at.Y}, "tree"))
}

// requirePlayed checks that a visit began with all that n calls of play have left.
func (s site) requirePlayed(v visit, n int) {
	s.t.Helper()
	require.Len(s.t, v.Welcome.Things, n)
	require.Equal(s.t, new(int64(n)), v.Welcome.Counter)
}

// requireKept checks that the guest is where they were, in the same instance and process.
func (s site) requireKept(v visit) {
	s.t.Helper()
	visitors, err := client.Collect(s.admin.Players(s.ctx(), v.instance.ProxyID), 0)
	require.NoError(s.t, err)
	require.Len(s.t, visitors, 1)
	require.Equal(s.t, v.instance.ID, visitors[0].InstanceID)
	instance, err := s.admin.Instance(s.ctx(), v.instance.ID)
	require.NoError(s.t, err)
	require.EqualValues(s.t, "ready", instance.State)
	require.True(s.t, v.container.Process.Alive())
}

func (s site) archive(v visit) wire.Collection {
	s.t.Helper()
	c, err := s.admin.Archive(s.ctx(), v.instance.CollectionID, wire.Stop{Reason: "closing time"}, child.Timeout/2)
	require.NoError(s.t, err)
	require.EqualValues(s.t, "archived", c.State)
	return c
}

// stop archives a visit's world, and checks that its game is drained, saved and gone, and has left its whole log.
func (s site) stop(v visit) {
	s.t.Helper()
	require.True(s.t, s.archive(v).Saved)
	until(s.t, "the container to go", func() bool {
		instance, err := s.admin.Instance(s.ctx(), v.instance.ID)
		require.NoError(s.t, err)
		require.EqualValues(s.t, "stopped", instance.State, instance.Reason)
		require.True(s.t, instance.Saved, instance.UnsavedReason)
		return instance.Container.State == "gone"
	})
	// A sidecar records its game's end just before its own.
	until(s.t, "its process to end", func() bool { return !v.container.Process.Alive() })
	log, err := s.admin.ContainerLog(s.ctx(), v.instance.ContainerID)
	require.NoError(s.t, err)
	require.Regexp(s.t, `(?s)ready.*stopping.*closing time`, log)
}

func (s site) export(proxy string) []byte {
	s.t.Helper()
	var export bytes.Buffer
	require.NoError(s.t, s.admin.Export(s.ctx(), proxy, &export))
	return export.Bytes()
}

func (s site) importAs(code string, export []byte) {
	s.t.Helper()
	_, err := s.admin.Import(s.ctx(), bytes.NewReader(export), client.ImportOptions{Code: code})
	require.NoError(s.t, err)
}

func (s site) restore(v visit) {
	s.t.Helper()
	_, err := s.admin.Restore(s.ctx(), v.instance.ProxyID, v.instance.CollectionID)
	require.NoError(s.t, err)
}

// putTerrain replaces a binary save, with the token of the visit's game.
func (s site) putTerrain(v visit, content []byte) {
	s.t.Helper()
	save, err := s.admin.Save(s.ctx(), v.instance.ProxyID, "world", "terrain")
	if client.CodeOf(err) != wire.NotFound {
		require.NoError(s.t, err)
	}
	path := fmt.Sprint("/v1/link/saves/world/terrain?revision=", save.Revision)
	s.call(http.MethodPut, path, v.container.Token, content)
}

func (s site) requireTerrain(proxy string, want []byte) {
	s.t.Helper()
	got := s.call(http.MethodGet, "/v1/proxies/"+proxy+"/saves/world/terrain/content", s.token, nil)
	require.True(s.t, bytes.Equal(want, got), "the binary save of %s differs", proxy)
}

func (s site) call(method, path, token string, body []byte) []byte {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.ctx(), method, s.admin.URL()+path, bytes.NewReader(body))
	require.NoError(s.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	request.Close = true // the manager may be replaced before the next call
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	require.Equal(s.t, http.StatusOK, response.StatusCode, "%.500s", answer)
	return answer
}
