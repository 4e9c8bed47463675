package api_test

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/worldtree/worldtree/internal/manager"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/migrations"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// plainDatabase returns an empty database whose locale knows no letter outside ASCII.
func plainDatabase(t *testing.T, encoding string) (string, *pgx.Conn) {
	connect := func(url string) *pgx.Conn {
		conn, err := pgx.Connect(t.Context(), url)
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close(context.Background()) })
		return conn
	}
	u, err := url.Parse(stores.Direct(t, stores.Database(t)))
	require.NoError(t, err)
	admin := connect(u.String())
	u.Path, u.RawQuery = u.Path+"_c", u.RawQuery+"&client_encoding=UTF8"
	_, err = admin.Exec(t.Context(), fmt.Sprintf("CREATE DATABASE %s TEMPLATE template0 LOCALE 'C' ENCODING '%s'", u.Path[1:], encoding))
	require.NoError(t, err)
	t.Cleanup(func() {
		_, err := admin.Exec(context.Background(), "DROP DATABASE "+u.Path[1:]+" WITH (FORCE)")
		assert.NoError(t, err)
	})
	return u.String(), connect(u.String())
}

// olderInsert is how a program that knows nothing of folding stores worlds.
const olderInsert = `
INSERT INTO game_server_proxies (id, code, name, description, profile, mode, map, region, owner, public, password_hash,
    always_on, ends_with_collection, ends_with_any_instance, max_players, created_at)
SELECT gen_random_uuid(), md5(name), name, '', 'old', '', '', '', '', true, '', false, false, false, 0, now() FROM unnest($1::text[]) name`

func TestSearchNeedsNoLocaleOrExtension(t *testing.T) {
	t.Parallel()
	databaseURL, conn := plainDatabase(t, "UTF8")
	exec := func(sql string, args ...any) {
		_, err := conn.Exec(t.Context(), sql, args...)
		require.NoError(t, err)
	}
	older := stdlib.OpenDB(*conn.Config())
	defer older.Close()
	migrator, err := goose.NewProvider(goose.DialectPostgres, older, migrations.FS)
	require.NoError(t, err)
	_, err = migrator.UpTo(t.Context(), 19)
	require.NoError(t, err)
	exec(`DROP EXTENSION IF EXISTS pg_trgm; INSERT INTO builds (name, revision) VALUES ('old', 1);
		INSERT INTO profiles (name, build, map, seats, spec) VALUES ('old', 'old', '', 1, '{}')`)
	exec(olderInsert, []string{"Ünterwelt", "Große Straße", "ΟΔΟΣ", "İzmir"})

	s := newSite(t, func(o *manager.Options) { o.DatabaseURL = databaseURL })
	exec(olderInsert, []string{"Cafe\u0301 МИР", "Ｗｉｄｅ １００％", "Wide 1000"})
	s.create(s.admin, object{"name": "Łódź", "profile": "open"})
	s.create(s.admin, object{"name": strings.Repeat("ﷺ", 100), "profile": "open"})

	find := func(sorts ...string) {
		for search, name := range map[string]string{
			"üNTER": "Ünterwelt", "u\u0308nterwel": "Ünterwelt", "STRASSE": "Große Straße", "οδος": "ΟΔΟΣ", "izmir": "İzmir",
			"CAFÉ": "Cafe\u0301 МИР", "é мир": "Cafe\u0301 МИР", "wide 100％": "Ｗｉｄｅ １００％", "łÓDŹ": "Łódź", "unterwelt": "",
		} {
			for _, sort := range sorts {
				var names []string
				for _, p := range list[wire.Proxy](s, s.ann, "/v1/proxies?sort="+sort+"&q="+url.QueryEscape(search)) {
					names = append(names, p.Name)
				}
				assert.Equal(t, name, strings.Join(names, ", "), "%q by %s", search, sort)
			}
		}
	}
	find("players", "name", "created")
	// Among many others, they are found through the index.
	fillers := make([]string, 1000)
	for i := range fillers {
		fillers[i] = fmt.Sprint("A", i)
	}
	exec(olderInsert, fillers)
	exec("ANALYZE game_server_proxies")
	find("name", "created")

	// Each letter that has a case folds as it does in Go's own tables.
	var letters, want []string
	for c := range rune(unicode.CaseRanges[len(unicode.CaseRanges)-1].Hi + 1) {
		if unicode.SimpleFold(c) != c && c != 'İ' && !unicode.Is(unicode.Cherokee, c) { // which x/text folds both ways
			letters = append(letters, string(c))
			want = append(want, norm.NFC.String(cases.Fold().String(norm.NFKD.String(string(c)))))
		}
	}
	var got []string
	require.NoError(t, conn.QueryRow(t.Context(), "SELECT ARRAY(SELECT fold_name(unnest($1::text[])))", letters).Scan(&got))
	for i, letter := range letters {
		assert.Equal(t, want[i], got[i], "%+q", letter)
	}

	// pg_restore builds indexes with no search_path.
	exec("SET search_path = ''; REINDEX TABLE public.game_server_proxies")
}

func TestADatabaseInAnotherEncodingServesAndIsLogged(t *testing.T) {
	t.Parallel()
	databaseURL, _ := plainDatabase(t, "SQL_ASCII")
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	t.Cleanup(func() { _ = log.Close() })
	s := newSite(t, func(o *manager.Options) { o.DatabaseURL, o.Log = databaseURL, slog.New(slog.NewTextHandler(log, nil)) })
	s.create(s.admin, object{"name": "Ünterwelt", "profile": "open"})
	require.Len(t, list[wire.Proxy](s, s.ann, "/v1/proxies?q=TERWELT"), 1)
	logged, err := os.ReadFile(log.Name())
	require.NoError(t, err)
	require.Regexp(t, "WARN.*search by name.*SQL_ASCII", string(logged))
}
