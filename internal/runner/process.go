package runner

import (
	"context"
	"errors"
	"time"
)

// killWait is how long a killed process may take to go, as when it is stuck on a disk.
const killWait = 30 * time.Second

// process is the leader of a process group. Birth tells it from a later process with the same pid.
type process struct {
	PID   int    `json:"pid"`
	Birth string `json:"birth"`
}

// mark is what a container's processes are known by without a pid: a variable, or their output file.
type mark struct{ variable, log string }

func (r *Runner) markOf(id string) mark {
	return mark{variable: keyContainer + "=" + id, log: r.dir.logPath(id)}
}

func (p process) alive() bool {
	birth, running := inspect(p.PID)
	return running && birth == p.Birth
}

// ownsGroup reports whether the group with p's number is still p's, and not a stranger's.
func (p process) ownsGroup(m mark) bool {
	if p.PID <= 1 {
		return false
	}
	if birth, _ := inspect(p.PID); birth != "" {
		return birth == p.Birth
	}
	return groupCarries(p.PID, m)
}

func (p process) stop(ctx context.Context, m mark, grace time.Duration) error {
	if !p.ownsGroup(m) {
		return nil
	}
	if err := terminateGroup(p.PID); err != nil {
		return err
	}
	if gone, err := p.awaitGone(ctx, grace); gone || err != nil {
		return err
	}
	if err := killGroup(p.PID); err != nil {
		return err
	}
	if gone, err := p.awaitGone(ctx, killWait); gone || err != nil {
		return err
	}
	return errors.New("it is still there after being killed")
}

func (p process) awaitGone(ctx context.Context, patience time.Duration) (gone bool, err error) {
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; p.alive() || groupRuns(p.PID); pause = min(2*pause, 50*time.Millisecond) {
		left := time.Until(deadline)
		if left <= 0 {
			return false, nil
		}
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-time.After(min(pause, left)):
		}
	}
	return true, nil
}
