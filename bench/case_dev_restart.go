package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"time"

	"github.com/worldtree/worldtree/internal/infra/localdb"
)

// devRestart times `worldtree dev` on a folder that it has used before, against PostgreSQL's own restart.
//
// Each of 7 samples runs from the spawn until it serves an example world, and includes starting PostgreSQL and Redis.
func devRestart(ctx context.Context, r *rig) ([]result, error) {
	data := filepath.Join(r.dir, "data")
	r.Later(func() (err error) { // a dev that had to be killed leaves its stores running
		for _, store := range []string{filepath.Join(data, "postgres"), filepath.Join(data, "redis")} {
			if localdb.Holds(store) {
				err = errors.Join(err, localdb.Reap(store))
			}
		}
		return err
	})
	start := func() (float64, error) {
		address, err := freeAddress()
		if err != nil {
			return 0, err
		}
		dev, err := r.spawn(nil, "dev", "--listen", address.String(), "--data", data)
		if err != nil {
			return 0, err
		}
		err = dev.Await(ctx, func(ctx context.Context) error {
			return get(ctx, "http://"+address.String()+"/v1/proxies/meadow")
		})
		took := time.Since(dev.Began)
		return millis(took), errors.Join(err, dev.Stop())
	}
	alone := func() (float64, error) {
		if err := r.postgres.Stop(); err != nil {
			return 0, err
		}
		began := time.Now()
		err := r.postgres.Start(ctx)
		return millis(time.Since(began)), err
	}

	if _, err := start(); err != nil { // the first start makes the cluster
		return nil, err
	}
	measured, baseline, err := alternate(r.rounds(7, 2), start, alone)
	if err != nil {
		return nil, err
	}
	return []result{{
		name: "second start of dev", format: "%.0f ms",
		measured: measured, baseline: baseline, against: "PostgreSQL alone",
		target: "p99 <= 3000 ms", met: measured.p99() <= 3000,
	}}, nil
}

// get asks once, where the client would pause and try again.
func get(ctx context.Context, url string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer res.Body.Close()
	if res.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s", url, res.Status)
	}
	return nil
}
