package doctor

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/worldtree/worldtree/internal/infra/postgres"
)

// search looks at a database whose schema is up to date.
func (f *findings) search(ctx context.Context, url string) {
	const subject = "search"
	faults, err := searchFaults(ctx, url)
	if err != nil {
		f.warn(subject, "cannot be checked: "+cause(err), "run doctor again")
	} else if len(faults) == 0 {
		f.ok(subject, "has its index, and needs no extension such as pg_trgm")
	}
	for _, fault := range faults {
		f.warn(subject, fault.Cause, fault.Remedy)
	}
}

func searchFaults(ctx context.Context, url string) ([]postgres.SearchFault, error) {
	config, err := postgres.ParseURL(url)
	if err != nil {
		return nil, err
	}
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	return postgres.CheckSearch(ctx, conn)
}
