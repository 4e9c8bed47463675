package doctor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/redis"
	"github.com/worldtree/worldtree/providers"
)

// testedPostgres is the oldest major version that the tests run on.
const testedPostgres = 15

// stored is what the other checks need from the database.
type stored struct {
	installation string
	builds       []providers.Build
	gateways     gateways
}

func (f *findings) postgres(ctx context.Context, url string) (found stored) {
	const subject = "PostgreSQL"
	config, err := postgres.ParseURL(url)
	if err != nil {
		f.refusal(subject, err)
		return found
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if errors.Is(err, postgres.ErrReadOnly) {
		f.fault(subject, "is read-only",
			"point WORLDTREE_DATABASE_URL at the primary, with default_transaction_read_only off")
		return found
	} else if err != nil {
		f.fault(subject, "cannot connect: "+cause(err),
			"check that it runs, and the host, user, password, database, "+
				"sslmode and sslrootcert in WORLDTREE_DATABASE_URL")
		return found
	}
	defer func() { _ = conn.Close(ctx) }()

	var major int
	var mayCreate, migrated bool
	err = conn.QueryRow(ctx, `SELECT current_setting('server_version_num')::integer / 10000,
		coalesce(has_schema_privilege(current_schema(), 'CREATE'), false),
			to_regclass('goose_db_version') IS NOT NULL`).Scan(&major, &mayCreate, &migrated)
	var version, needs int64
	if err == nil && migrated {
		err = conn.QueryRow(ctx, `SELECT coalesce(max(version_id), 0) FROM goose_db_version`).Scan(&version)
	}
	if err == nil && version > postgres.Version() {
		err = conn.QueryRow(ctx, `SELECT version FROM oldest_program`).Scan(&needs)
	}
	switch {
	case err != nil:
	case major < testedPostgres:
		f.warn(subject, fmt.Sprintf("is version %d, which worldtree is not tested on", major),
			fmt.Sprintf("upgrade to %d or later", testedPostgres))
	default:
		f.ok(subject, "version %d answers", major)
	}
	if pooled, _ := postgres.Pooled(ctx, conn.PgConn()); pooled {
		if _, err := conn.Exec(ctx, "BEGIN"); err != nil {
			f.fault(subject, "is behind a pooler that refuses transactions: "+cause(err),
				"set its pool_mode to transaction")
			return found
		}
		_, _ = conn.Exec(ctx, "ROLLBACK")
		f.ok(subject, "is behind a pooler, which allows transactions")
	}
	if err == nil && f.schema(version, needs, mayCreate) {
		found, err = read(ctx, db.New(conn))
	}
	if err != nil {
		f.fault(subject, "cannot be read: "+cause(err), "use the user that owns worldtree's tables")
	}
	return found
}

// schema reports whether the schema is the one that this program reads.
func (f *findings) schema(version, needs int64, mayCreate bool) bool {
	const subject = "schema"
	known := postgres.Version()
	detail := fmt.Sprintf("is at version %d, and this worldtree's is %d", version, known)
	switch {
	case needs > known:
		f.fault(subject, detail, "run a newer worldtree")
	case version > known:
		f.warn(subject, detail+", which can still serve it", "finish the upgrade")
	case version < known && !mayCreate:
		f.fault(subject, detail+", but this user may not create tables",
			"make it the database's owner, or GRANT CREATE ON SCHEMA public to it")
	case version < known:
		f.warn(subject, detail, "run `worldtree migrate`, or let serve do that when it starts")
	default:
		f.ok(subject, "is up to date, at version %d", version)
	}
	return version >= known && needs <= known
}

func read(ctx context.Context, q *db.Queries) (stored, error) {
	installation, err := q.InstallationGet(ctx)
	if err != nil {
		return stored{}, err
	}
	found := stored{installation: installation.ID}
	if found.gateways, err = readGateways(ctx, q); err != nil {
		return found, err
	}
	rows, err := q.BuildsServing(ctx)
	for _, row := range rows {
		row.Spec.Revision = row.Revision
		found.builds = append(found.builds, row.Spec)
	}
	return found, err
}

// Managed services often forbid CONFIG, and some INFO.
var redisInfo = redis.NewScript(
	`local ok, info = pcall(redis.call, 'INFO') return ok and type(info) == 'string' and info or ''`)

func (f *findings) redis(ctx context.Context, url string) {
	const subject = "Redis"
	explain := func(prefix string, err error) {
		if fault, ok := errors.AsType[*redis.Fault](err); ok {
			f.fault(subject, prefix+fault.Cause, fault.Remedy)
		} else {
			f.fault(subject, prefix+cause(err), "check WORLDTREE_REDIS_URL")
		}
	}
	var partly bool
	c, err := redis.ConnectWatching(url, func(address string, err error) {
		partly = true
		explain("the master at "+address+" does not serve: ", err)
	})
	if err != nil {
		explain("", err)
		return
	}
	defer func() { _ = c.Close() }()
	if err := c.Ping(ctx); partly {
		return
	} else if err != nil {
		explain("cannot connect: ", err)
		return
	}
	call := &redis.Call{Script: redisInfo, Keys: []string{"wt:{doctor}"}}
	c.Run(ctx, []*redis.Call{call})
	if call.Err != nil {
		f.fault(subject, "does not run scripts: "+cause(call.Err),
			"use a Redis with Lua, and allow this user +@scripting")
		return
	}
	info := map[string]string{}
	for line := range strings.Lines(call.Reply) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		info[key] = value
	}
	switch policy := info["maxmemory_policy"]; {
	case info["role"] == "slave":
		f.fault(subject, "is a replica", "point WORLDTREE_REDIS_URL at the primary")
	case policy == "":
		f.warn(subject, "runs scripts, but does not tell its eviction policy",
			"see that maxmemory-policy is noeviction")
	case policy != "noeviction" && info["maxmemory"] != "0":
		f.warn(subject, "evicts by "+policy+" when it is full, which loses held seats and places in the queue",
			"set maxmemory-policy to noeviction")
	default:
		f.ok(subject, "version %s runs scripts and evicts nothing", info["redis_version"])
	}
}

// cause leaves out what a driver says of the URL, where a mistyped password may stand as the host or the database.
func cause(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Message
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "its host's name was not found"
	}
	if slow, ok := errors.AsType[net.Error](err); ok && slow.Timeout() || errors.Is(err, context.DeadlineExceeded) {
		return "it did not answer in time"
	}
	parts := strings.Split(err.Error(), ": ")
	return parts[len(parts)-1]
}
