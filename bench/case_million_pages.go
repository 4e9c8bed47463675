package main

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// longestPage is the most that any page may take, in milliseconds.
const longestPage = 293

// browsed are the queries of each row. case_million.sql says what is common and what is rare.
var browsed = []struct {
	name string
	// empty says that nothing matches. Otherwise something must.
	empty   bool
	queries []string
}{
	{name: "common filters", queries: []string{
		"", "all=true", "profile=survival", "profile=arena", "mode=coop", "region=asia",
		"state=sleeping", "state=ended&all=true",
		"has_password=true", "has_password=false", "has_room=true", "has_room=false",
		"profile=creative&region=us&has_room=true",
	}},
	{name: "rare filters", queries: []string{
		"profile=event", "mode=speedrun", "region=antarctic",
		"state=running", "state=starting", "state=stopping", "mine=true",
		"profile=survival&region=antarctic", "region=antarctic&all=true", "state=running&has_room=true",
	}},
	{name: "common names", queries: []string{"q=e", "q=ke", "q=harbor", "q=valley&region=eu", "q=harbor&all=true"}},
	{name: "rare names", queries: []string{
		"q=xo", "q=q", "q=quixotic", "q=crimson+harbor", "q=quixotic&all=true", "q=e&region=antarctic",
	}},
	{name: "first words", queries: []string{"q=crimson", "q=young", "q=wild", "q=rimson", "q=wild&all=true"}},
	{name: "sparse matches", queries: []string{"q=observatory", "region=africa"}},
	{name: "no match", empty: true, queries: []string{
		"profile=none", "mode=none", "region=none", "profile=survival&mode=pvp", "state=ended",
		"q=%25", "q=zq", "q=nowhere", "q=harbor+crimson", "q=zq&has_room=false&state=sleeping",
	}},
}

// timed is one call at both sizes.
type timed struct {
	name               string
	measured, baseline samples
}

func (t timed) ratio() float64 { return t.measured.p50() / t.baseline.p50() }

// worst is the row of the call for which a measure is highest.
func worst(name string, calls []timed, against string, by func(timed) float64) result {
	t := slices.MaxFunc(calls, func(a, b timed) int { return cmp.Compare(by(a), by(b)) })
	return result{
		name: fmt.Sprintf("browse %s (worst of %d: %s)", name, len(calls), t.name), format: "%.1f ms",
		measured: t.measured, baseline: t.baseline, against: against,
	}
}

// flat is the row of calls that must take at most twice as long as their baselines.
func flat(name string, calls []timed, against string) result {
	row := worst(name, calls, against, timed.ratio)
	row.target, row.met = "ratio <= 2", row.measured.p50() <= 2*row.baseline.p50()
	return row
}

// browsing times the first page and a deep one of each query, in each order. BENCH_PAGES=1 prints every one.
func (r *rig) browsing(ctx context.Context, large, small *installed) (results []result, err error) {
	for _, group := range browsed {
		var calls, depths []timed
		for _, query := range group.queries {
			for _, sort := range []string{"players", "name", "created"} {
				query := strings.TrimPrefix(query+"&sort="+sort, "&")
				first, deep, err := r.pages(ctx, large, small, query, sort, group.empty)
				if err != nil {
					return nil, fmt.Errorf("%s: %w", query, err)
				}
				calls, depths = append(calls, first, deep), append(depths, timed{query, deep.measured, first.measured})
				if os.Getenv("BENCH_PAGES") != "" {
					fmt.Fprintf(os.Stderr, "%-56s first %5.1f / %4.1f  deep %5.1f / %4.1f\n", query,
						first.measured.p50(), first.baseline.p50(), deep.measured.p50(), deep.baseline.p50())
				}
			}
		}
		name := fmt.Sprint(large.proxies, ", ", group.name)
		if group.name == "common filters" { // elsewhere two pages differ in how many rows they hold
			results = append(results, flat(name, calls, "10000 proxies"), flat("deep pages", depths, "the first page"))
			continue
		}
		row := worst(name, calls, "10000 proxies", func(t timed) float64 { return t.measured.p50() })
		row.target, row.met = fmt.Sprintf("p50 <= %d ms", longestPage), row.measured.p50() <= longestPage
		results = append(results, row)
	}
	return results, nil
}

// pages times a query's first page, and a page from the middle of the list.
func (r *rig) pages(
	ctx context.Context, large, small *installed, query, sort string, empty bool,
) (first, deep timed, err error) {
	first.name, deep.name = query, query+", deep"
	var firsts, deeps [2]probe
	for i, in := range []*installed{large, small} {
		role := auth.Player
		if strings.Contains(query, "all=true") {
			role = auth.Admin
		}
		token, mintErr := in.tokens.Mint(role, "collector", time.Hour)
		middle, middleErr := in.middle(ctx, sort)
		page, _, pageErr := in.browse(ctx, token, query, "")
		if err := errors.Join(mintErr, middleErr, pageErr); err != nil {
			return first, deep, err
		}
		if empty != (len(page.Items) == 0) {
			return first, deep, fmt.Errorf("%d of %d proxies were listed", len(page.Items), in.proxies)
		}
		from := func(cursor string) probe {
			return func() (float64, error) {
				_, took, err := in.browse(ctx, token, query, cursor)
				return took, err
			}
		}
		firsts[i], deeps[i] = from(""), from(middle)
	}
	if first.measured, first.baseline, err = alternate(r.rounds(7, 3), firsts[0], firsts[1]); err == nil {
		deep.measured, deep.baseline, err = alternate(r.rounds(7, 3), deeps[0], deeps[1])
	}
	return first, deep, err
}

// browse reads one page, and says how many milliseconds passed until its last byte.
func (in *installed) browse(
	ctx context.Context, token, query, cursor string,
) (page wire.Page[wire.Proxy], took float64, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, in.url+"/v1/proxies?"+query+"&cursor="+cursor, nil)
	if err != nil {
		return page, 0, err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	began := time.Now()
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return page, 0, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	took = millis(time.Since(began))
	if err != nil || resp.StatusCode != http.StatusOK {
		return page, 0, errors.Join(err, fmt.Errorf("%s: %s", resp.Status, body))
	}
	return page, took, json.Unmarshal(body, &page)
}

// middle is a cursor from halfway down the list, sealed as the manager does, since paging there would take minutes.
func (in *installed) middle(ctx context.Context, sort string) (string, error) {
	if in.cursorKey == nil {
		conn, err := pgx.Connect(ctx, in.database)
		if err != nil {
			return "", err
		}
		defer conn.Close(ctx)
		err = conn.QueryRow(ctx, `SELECT link_key,
			json_build_object('i', id, 'n', 'Iron Keep', 't', game_server_proxies.created_at)::text
			FROM (SELECT link_key FROM installation) i, game_server_proxies
				WHERE lower(code) = $1`,
			fmt.Sprint("w", in.proxies/2)).Scan(&in.cursorKey, &in.bookmark)
		if err != nil {
			return "", err
		}
	}
	mac := hmac.New(sha256.New, in.cursorKey)
	mac.Write([]byte("cursor\nproxies " + sort + "\n" + in.bookmark))
	return base64.RawURLEncoding.EncodeToString(slices.Concat(mac.Sum(nil)[:9], []byte(in.bookmark))), nil
}
