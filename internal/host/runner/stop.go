package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"time"

	"github.com/worldtree/worldtree/internal/host/proctree"
	"github.com/worldtree/worldtree/providers"
)

const (
	// supervisorTimeout is how long a supervisor may take to kill its game and finish.
	supervisorTimeout = 3 * time.Second
	// relayTimeout is how long a relay gets for the last lines of a game that has ended.
	relayTimeout = 200 * time.Millisecond
)

// Stop asks a container's processes to end, kills them after grace, and returns once they are gone.
func (r *Runner) Stop(ctx context.Context, id string, grace time.Duration) error {
	rec, err := r.find(ctx, id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	stop := r.stopSupervised
	if !rec.Supervised {
		stop = r.stopUnsupervised
	}
	if err := stop(ctx, rec, grace); err != nil {
		return fmt.Errorf("stop process %d: %w", rec.Process.PID, err)
	}
	if err := r.forget(ctx, id); err != nil {
		return err
	}
	r.notifyWatchers(providers.Capacity)
	r.scheduleRefill(refillDelay)
	now := time.Now()
	r.dir.touchLog(id, now) // A quiet game's log ages from its end.
	r.dir.pruneLogs(now)
	return nil
}

// stopSupervised leaves the signalling to the supervisor, which alone knows every process.
func (r *Runner) stopSupervised(ctx context.Context, rec record, grace time.Duration) error {
	if err := rec.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	if !awaitExit(ctx, rec.Process, grace) && ctx.Err() == nil {
		_ = rec.Process.Signal(killRequest) // The search below makes up for it.
		awaitExit(ctx, rec.Process, supervisorTimeout)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if now, _ := r.dir.read(rec.ID); now.Status == "" || rec.Process.Alive() {
		if err := r.search(rec).Stop(ctx, 0); err != nil {
			return err
		}
	}
	return r.awaitReaped(ctx, rec.ID)
}

// stopUnsupervised is for a container that a release without supervisors started.
func (r *Runner) stopUnsupervised(ctx context.Context, rec record, grace time.Duration) error {
	if err := r.search(rec).Stop(ctx, grace); err != nil {
		return err
	}
	awaitExit(ctx, rec.Relay, relayTimeout)
	return nil
}

// search finds a container's processes without its supervisor.
func (r *Runner) search(rec record) proctree.Search {
	return proctree.Search{Leader: rec.Process, Variable: keyContainer + "=" + rec.ID, Output: r.dir.logPath(rec.ID)}
}

// recordExit gives a status to a container whose supervisor ended without writing one.
// Whatever that left running is killed first.
func (r *Runner) recordExit(ctx context.Context, id, status string) (record, error) {
	rec, err := r.dir.read(id)
	if err != nil || rec.Status != "" {
		return rec, err
	}
	if err := r.search(rec).Stop(ctx, 0); err != nil {
		return rec, fmt.Errorf("end what is left of container %s: %w", id, err)
	}
	// If the disk is full, the next List repeats this.
	_, _ = r.dir.update(ctx, id, func(rec *record) { rec.Status = cmp.Or(rec.Status, status) })
	rec.Status = status
	return rec, nil
}

// awaitExit reports whether the process has ended within the timeout.
func awaitExit(ctx context.Context, p proctree.Process, timeout time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for pause := time.Millisecond; p.Alive(); pause = min(2*pause, 50*time.Millisecond) {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(pause):
		}
	}
	return true
}

func (r *Runner) forget(ctx context.Context, id string) error {
	unlock, err := r.dir.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return r.dir.remove(id)
}
