package main

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const largeSaveSize = 256 << 20

// largeSave sends a save of the default limit up and down, and watches the manager's resident memory.
//
// The save is binary, and 256 MiB of random bytes. Memory is sampled every 20 ms.
//
// Why it misses its target: some 17 MB are live, with the compressor, the batch, and the three copies of it that are
// made on the way to PostgreSQL, and the collector lets that double. To try: a bytea that pgx writes without copying.
func largeSave(ctx context.Context, r *rig) ([]result, error) {
	m, err := r.serveAfresh(ctx)
	if err != nil {
		return nil, err
	}
	proxy, err := m.newWorld(ctx, "")
	if err != nil {
		return nil, err
	}
	if _, err := m.join(ctx, proxy, ""); err != nil {
		return nil, err
	}
	token, err := onlyLinkToken(ctx, m.stores)
	if err != nil {
		return nil, err
	}
	before, err := m.Megabytes()
	if err != nil {
		return nil, err
	}
	done := make(chan error, 1)
	go func() { done <- upAndDown(ctx, m.admin.URL()+"/v1/link/saves/"+wire.ScopeWorld+"/large", token) }()
	growth := samples{0}
	for {
		select {
		case err := <-done:
			return []result{{
				name: "memory growth over a 256 MiB save and load", format: "%.1f MB",
				measured: growth, baseline: samples{before},
				against: "the manager before", net: true,
				target: "peak <= 32 MB", met: err == nil && slices.Max(growth) <= 32,
			}}, err
		case <-time.After(20 * time.Millisecond):
			now, err := m.Megabytes()
			if err != nil {
				return nil, err
			}
			growth = append(growth, now-before)
		}
	}
}

// onlyLinkToken mints the token of the one running game, without taking its link from it.
func onlyLinkToken(ctx context.Context, s stores) (string, error) {
	var key []byte
	var instance, container string
	err := s.queryRow(ctx, `SELECT (SELECT link_key FROM installation), id, container_id
		FROM game_server_instances WHERE ended_at IS NULL`, &key, &instance, &container)
	if err != nil {
		return "", err
	}
	return auth.NewLinks(key).Mint(instance, container), nil
}

func upAndDown(ctx context.Context, url, token string) error {
	call := func(method, url string, body io.Reader, answer io.Writer) error {
		req, err := http.NewRequestWithContext(ctx, method, url, body)
		if err != nil {
			return err
		}
		req.Header.Set("Authorization", "Bearer "+token)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return errors.New(method + " of the save was answered " + resp.Status)
		}
		_, err = io.Copy(answer, resp.Body)
		return err
	}
	sent, got := sha256.New(), sha256.New()
	upload := io.TeeReader(io.LimitReader(rand.Reader, largeSaveSize), sent)
	if err := call(http.MethodPut, url+"?revision=0", upload, io.Discard); err != nil {
		return err
	}
	if err := call(http.MethodGet, url, nil, got); err != nil || slices.Equal(sent.Sum(nil), got.Sum(nil)) {
		return err
	}
	return errors.New("the save came back changed")
}
