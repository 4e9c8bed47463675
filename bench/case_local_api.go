package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Each game only hands over what it was given, and the bench plays it.
const localAPIWorlds = `
builds:
  - {name: link, command: [sh, -c, 'echo $JWT_TOKEN >%[1]s/link; exec sleep 3600'], ports: {game: 7777}}
  - {name: api, command: [sh, -c, 'echo $WORLDTREE_LOCAL_URL >%[1]s/api; exec sleep 3600'], ports: {game: 7777},
     wrap: {api: true}}
profiles:
  - {name: link, build: link, zones: [{name: main, max_players: 5000}]}
  - {name: api, build: api, zones: [{name: main, max_players: 5000}]}
proxies: [{code: link, name: Link, profile: link, always_on: true}, {code: api, name: API, profile: api, always_on: true}]`

// localAPI times an admission through a real wrapper's local API against one on the Go SDK's own link.
//
// Each is of a new player who holds a ticket, 1,001 times, one after another. The HTTP connection is kept alive.
func localAPI(ctx context.Context, r *rig) ([]result, error) {
	m, err := r.serveNew(ctx, site{settings: settings, worlds: fmt.Sprintf(localAPIWorlds, r.dir), throwaway: true})
	if err != nil {
		return nil, err
	}
	given := map[string]string{}
	if err := m.Await(ctx, func(context.Context) error {
		for _, name := range []string{"link", "api"} {
			text, _ := os.ReadFile(filepath.Join(r.dir, name))
			if given[name] = strings.TrimSpace(string(text)); given[name] == "" {
				return errors.New("a game has not started")
			}
		}
		return nil
	}); err != nil {
		return nil, err
	}
	link, err := game.Connect(ctx, wire.Assignment{URL: m.url, Token: given["link"]}, game.Options{})
	if err != nil {
		return nil, err
	}
	defer link.Close()
	link.Ready()
	if err := callLocal(given["api"]+"/ready", ""); err != nil {
		return nil, err
	}
	admissionTo := func(proxy string, admit func(ticket string) error) probe {
		return func() (float64, error) {
			player, err := m.newPlayer()
			if err != nil {
				return 0, err
			}
			seat, err := m.seat(ctx, player, proxy, wire.Join{})
			if err != nil {
				return 0, err
			}
			return timeOf(func() error { return admit(seat.Ticket) })()
		}
	}
	local, linked, err := alternate(r.rounds(1001, 201),
		admissionTo("api", func(ticket string) error { return callLocal(given["api"]+"/admit", `{"ticket":"`+ticket+`"}`) }),
		admissionTo("link", func(ticket string) error { _, err := link.Admit(ctx, ticket); return err }))
	return []result{{
		name: "admission through the local API", format: "%.2f ms", measured: local, baseline: linked, against: "on the link",
		target: "p50 <= baseline + 1 ms", met: local.p50() <= linked.p50()+1,
	}}, err
}

func callLocal(url, body string) error {
	answer, err := http.Post(url, "application/json", strings.NewReader(body))
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	if answer.StatusCode != http.StatusOK {
		return fmt.Errorf("the local API answered %s", text)
	}
	return err
}
