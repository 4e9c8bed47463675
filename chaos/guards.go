//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/worldtree/worldtree/chaos/check"
	"github.com/worldtree/worldtree/internal/testkit/child"
)

// guard is code that keeps a promise. A build without it must break that promise in the given rounds,
// which shows that the checker can fail.
type guard struct {
	name    string
	promise int
	rounds  string
	cuts    []cut
}

// cut replaces the one occurrence of a text in a file.
type cut struct{ file, old, new string }

const (
	worldsSQL = "migrations/00001_worlds.sql"
	visitsSQL = "migrations/00002_visits_and_saves.sql"
	rulesSQL  = "migrations/00033_realms.sql"
)

var guards = []guard{
	{"room", 1, "redis-stale,redis-emptied,redis-stale", []cut{
		{rulesSQL, "new_in_instance >= r.free_in_instance + r.own_seat", "false"},
		{"internal/infra/seats/lua/seating.lua", "used(i) + need <= i.max", "used(i) + need <= i.max + 1"},
		{"internal/infra/seats/lua/seating.lua", "n < i.max and offered(i)", "n <= i.max and offered(i)"},
	}},
	{"ticket", 1, "slow-replies", []cut{
		{visitsSQL, " CONSTRAINT a_ticket_admits_once UNIQUE", ""},
		{rulesSQL, "(SELECT true FROM visits WHERE ticket = _tickets[n] LIMIT 1)", "false"},
	}},
	{"lease", 2, "slow-replies,replica-paused,slow-replies", []cut{
		{worldsSQL, "CREATE UNIQUE INDEX one_live_collection_per_proxy", "CREATE INDEX one_live_collection_per_proxy"},
		{worldsSQL, "CREATE UNIQUE INDEX one_live_instance_per_channel", "CREATE INDEX one_live_instance_per_channel"},
		{"db/agenda.sql.go", " AND a.leased_until < now()", ""},
		{"internal/manager/reconcile/apply.go",
			"return orOvertaken(a.q.AgendaHold(ctx, backoff, a.proxy.ID, a.lease.Epoch))", "_ = backoff; return nil"},
	}},
	{"visit", 3, "game-cut-off,game-cut-off", []cut{
		{rulesSQL, " AND v.closed_at IS NULL THEN 'open'", " THEN 'open'"},
	}},
	{"revision", 3, "redis-stale,slow-replies,redis-emptied", []cut{
		{rulesSQL, "save_revision(_proxy, _scope, _key, _persona) <> _revision", "false"},
	}},
	{"outage", 4, "all-replicas-down", []cut{{"internal/world/plan/faults.go", "later(i.SeenAt, served)", "i.SeenAt"}}},
	{"gateway", 4, "all-replicas-down", []cut{
		{"internal/gateway/link.go", "listed = map[string]bool{}", "listed = map[string]bool{}; g.connections.closeAll()"},
	}},
	{"stop", 5, "game-ignores-drain", []cut{
		{"internal/manager/reconcile/containers.go", "p.Stop(ctx, providerID, stopGrace)", "ctx.Err()"},
	}},
	{"commit", 6, "redis-stale,slow-replies,redis-emptied", []cut{
		{rulesSQL, "FOR n IN 1..parts[1] LOOP", "FOR n IN 1..0 LOOP"},
		{rulesSQL, "ELSE replace_save(", "ELSE coalesce(replace_save("},
		{rulesSQL, "_data[nth], NULL) END", "_data[nth], NULL), 0) END"},
	}},
	{"repeat", 6, "lost-replies,replica-killed,lost-replies,postgres-crashed,lost-replies", []cut{
		{rulesSQL, "IF FOUND THEN RETURN; END IF;", ""},
		{rulesSQL, "CREATE UNIQUE INDEX commits_by_digest", "CREATE INDEX commits_by_digest"},
	}},
	{"character", 6, "slow-replies", []cut{
		{rulesSQL, "CASE WHEN c.proxy_id <> g.proxy_id THEN c.instance_id END", "NULL::uuid"},
		{rulesSQL, " AND proxy_id = i.proxy_id AND visit = r.visit LIMIT 1", " LIMIT 1"},
	}},
}

func guardNames() string {
	var names []string
	for _, g := range guards {
		names = append(names, g.name)
	}
	return strings.Join(names, ", ")
}

// takeOut runs without one guard, or without each in turn, and fails if a promise holds all the same.
func takeOut(ctx context.Context, o options, name string) (err error) {
	found := false
	for _, g := range guards {
		if name == g.name || name == "all" {
			found, err = true, errors.Join(err, inFolder(o, func(dir string) error { return g.prove(ctx, o, dir) }))
		}
	}
	if !found {
		return fmt.Errorf("%q is not a guard; choose from %s, or all", name, guardNames())
	}
	return err
}

func (g guard) prove(ctx context.Context, o options, dir string) error {
	overlay, err := g.overlay(ctx, dir)
	if err != nil {
		return err
	}
	o.binary, o.only = filepath.Join(dir, "worldtree"), g.rounds
	if err := child.Build(ctx, o.binary, "-overlay", overlay); err != nil {
		return err
	}
	entries, err := run(ctx, o, dir)
	if err != nil {
		return fmt.Errorf("without %s: %w", g.name, err)
	}
	breaches := check.Promises[g.promise-1].Breaches(entries)
	if len(breaches) == 0 {
		return fmt.Errorf("without %s, promise %d was kept all the same", g.name, g.promise)
	}
	fmt.Printf("Without %s, promise %d broke %d times, first: %.200s\n", g.name, g.promise, len(breaches), breaches[0])
	return nil
}

// overlay writes the cut files apart from the checkout, and returns the path of the list that `go build` takes.
func (g guard) overlay(ctx context.Context, dir string) (string, error) {
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return "", fmt.Errorf("find the checkout: %w", err)
	}
	replace := map[string]string{}
	for _, c := range g.cuts {
		source := filepath.Join(strings.TrimSpace(string(root)), c.file)
		from := source
		if copied, ok := replace[source]; ok {
			from = copied
		}
		text, err := os.ReadFile(from)
		if err != nil {
			return "", err
		}
		if strings.Count(string(text), c.old) != 1 {
			return "", fmt.Errorf("guard %s has moved: %s must have %q exactly once", g.name, c.file, c.old)
		}
		replace[source] = filepath.Join(dir, filepath.Base(c.file))
		text = []byte(strings.Replace(string(text), c.old, c.new, 1))
		if err := os.WriteFile(replace[source], text, 0o600); err != nil {
			return "", err
		}
	}
	list, err := json.Marshal(map[string]any{"Replace": replace})
	path := filepath.Join(dir, "overlay.json")
	return path, errors.Join(err, os.WriteFile(path, list, 0o600))
}
