package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/infra/redis"
	"github.com/worldtree/worldtree/internal/infra/seats"
)

func (a *app) restored() *cobra.Command {
	var isCopy, force bool
	const short = "Make a database that has come back from a backup fit to serve"
	cmd := a.command("restored", short, func(ctx context.Context, _ []string) error {
		stopped, err := repairRestored(ctx, isCopy, force)
		if err != nil {
			return err
		}
		return a.show(map[string]int64{"collections": stopped},
			table{{fmt.Sprintf("The database is ready; start the replicas. "+
				"Collections that were live in the backup, and are now over: %d.", stopped)}})
	})
	cmd.Long = cmd.Short + ".\n\nRun it before any replica starts. " +
		"It ends the games that the database at " + envDatabase + "\n" +
		"takes for running, and deletes the installation's keys at " + envRedis + ". It is safe to repeat."
	cmd.Flags().BoolVar(&isCopy, "copy", false,
		"the original goes on: make this an installation of its own, and leave Redis alone")
	cmd.Flags().BoolVar(&force, "force", false, "go on even if replicas seem to be running")
	a.jsonFlag(cmd)
	return cmd
}

func repairRestored(ctx context.Context, isCopy, force bool) (stopped int64, err error) {
	needed := []string{envDatabase, envRedis}
	if isCopy {
		needed = needed[:1]
	}
	if err := needEnv(needed...); err != nil {
		return 0, err
	}
	database, err := postgres.OpenRestored(ctx, os.Getenv(envDatabase))
	if err != nil {
		return 0, err
	}
	defer database.Close()
	if used, err := database.InUse(ctx); err != nil {
		return 0, err
	} else if used && !force {
		return 0, errors.New("the database is in use, and this would end all its games; check " + envDatabase +
			" and stop every replica, or give --force if what uses it is no replica")
	}
	if !isCopy {
		if err := purgeRedis(ctx, database.Installation, force); err != nil {
			return 0, err
		}
	}
	return database.Repair(ctx, isCopy)
}

// purgeRedis drops what is newer than the backup: revisions that would make every join stale, tickets and held seats.
func purgeRedis(ctx context.Context, installation string, force bool) error {
	redis, err := redis.Connect(os.Getenv(envRedis))
	if err != nil {
		return err
	}
	defer redis.Close()
	offers := seats.New(redis, installation, &clock.Clock{}, func(string) {})
	replicas, err := offers.Listeners(ctx)
	if err != nil {
		return fmt.Errorf("cannot reach Redis; check that it runs and that %s is right: %w", envRedis, err)
	}
	if replicas > 0 && !force {
		return fmt.Errorf("replicas of this installation are still connected to Redis (%d); stop them, "+
			"or give --copy if the original is to go on, or --force if their machines are dead", replicas)
	}
	if err := offers.Purge(ctx); err != nil {
		return fmt.Errorf("could not delete the installation's keys from Redis; run this again: %w", err)
	}
	return nil
}
