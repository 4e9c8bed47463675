package catalog

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Builds lists every build with its rollout.
func (c *Catalog) Builds(ctx context.Context) ([]wire.Build, error) {
	rows, err := c.store.Reader.BuildsProgress(ctx)
	if err != nil {
		return nil, err
	}
	inUse, err := c.store.Reader.BuildsInUse(ctx)
	byTarget := map[string][]db.BuildsInUseRow{}
	for _, use := range inUse {
		byTarget[use.Target] = append(byTarget[use.Target], use)
	}
	builds := make([]wire.Build, len(rows))
	for i, row := range rows {
		builds[i] = progress(row, byTarget[row.Name], c.clock.Now())
		if b := &builds[i]; !b.Proven && err == nil {
			var last db.BuildLastFailureRow
			if last, err = c.store.Reader.BuildLastFailure(ctx, b.Name, b.Revision); postgres.Missing(err) {
				err = nil
			}
			b.Failure, b.FailedContainerID = cmp.Or(b.Failure, last.Reason), last.ContainerID
		}
	}
	return builds, err
}

// Build returns one of Builds.
func (c *Catalog) Build(ctx context.Context, name string) (wire.Build, error) {
	builds, err := c.Builds(ctx)
	if err != nil {
		return wire.Build{}, err
	}
	for _, b := range builds {
		if b.Name == name {
			return b, nil
		}
	}
	return wire.Build{}, world.Refuse(wire.NotFound,
		"no build is named %.80q; list the builds, or apply a worlds.yaml that declares it", name)
}

func progress(row db.BuildsProgressRow, inUse []db.BuildsInUseRow, now time.Time) wire.Build {
	b := wire.Build{
		Name: row.Name, State: wire.BuildCurrent, Revision: row.Revision, Version: row.Spec.Version, Proven: row.Proven,
		ServingRevision: row.Serving, ServingVersion: row.ServingSpec.Version,
		Revisions: []wire.Revision{
			{Build: row.Name, Revision: row.Serving, Version: row.ServingSpec.Version, Serving: true},
		},
	}
	for _, use := range inUse {
		r := wire.Revision{
			Build: use.Build, Revision: use.Revision, Version: use.Version,
			Instances: use.Instances, Ready: use.Ready, Players: use.Players,
		}
		if r.Serving = use.Build == row.Name && use.Revision == row.Serving; r.Serving {
			b.Revisions[0] = r
		} else {
			b.Revisions = append(b.Revisions, r)
		}
	}
	if !row.Proven || row.Serving != row.Revision {
		b.Failure = row.Failure
	}
	outdated := len(b.Revisions) > 1
	if deadline := row.ServingSpec.RolloutDeadline.Std(); outdated && deadline > 0 {
		b.DeadlineIn = new(max(int(math.Ceil(row.ServingSince.Add(deadline).Sub(now).Seconds())), 0))
	}
	switch trying := !row.Proven && row.Revision > 1 && row.Failures+b.Revisions[0].Instances > 0; {
	case row.Serving != row.Revision:
		b.State = wire.BuildStalled
	case outdated || trying:
		b.State = wire.BuildRolling
	}
	return b
}
