package saves

import (
	"context"
	"time"

	"github.com/worldtree/worldtree/db"
)

const (
	// progressLasts is how long an instance's deadlines wait for a transfer's next sign of progress.
	progressLasts = 30 * time.Second
	// progressStep is the least time between two records of it, and what a game has after one to go on.
	progressStep = 5 * time.Second
)

// Progress puts off an instance's start and drain deadlines while one of its transfers moves.
type Progress struct {
	saves      *Saves
	instanceID string
	until      time.Time
	noted      bool
}

func (s *Saves) progressOf(i db.Instance) *Progress {
	p := &Progress{saves: s, instanceID: i.ID}
	if i.TransferUntil != nil {
		p.until = *i.TransferUntil
	}
	return p
}

// Note says that the transfer has moved.
func (p *Progress) Note(ctx context.Context) {
	p.noted = true
	if p.until.Sub(p.saves.clock.Now()) < progressLasts-progressStep {
		p.record(ctx, progressLasts)
	}
}

// End says that no more of it will come.
func (p *Progress) End(ctx context.Context) {
	if p.noted {
		p.record(ctx, progressStep)
	}
}

func (p *Progress) record(ctx context.Context, lasts time.Duration) {
	p.until = p.saves.clock.Now().Add(lasts)
	err := p.saves.store.TransferNote(ctx, p.until, p.instanceID)
	if err != nil {
		p.saves.delays.Note(p.instanceID)
	}
	p.saves.log.Report(err, "record a transfer's progress", "instance", p.instanceID)
}
