package join

import (
	"context"

	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/manager/quota"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// withinQuota wraps seat so that the caller is charged for the seat or place. One who is past a quota is refused before
// anything has changed.
func (j *Joiner) withinQuota(r *Request, seat seater) seater {
	if r.By.Role == auth.Admin {
		return seat
	}
	return func(ctx context.Context, proxyID string, ask *seats.Request) (seats.Answer, error) {
		if r.By.Staff() && r.entry.Owner == "" {
			return seat(ctx, proxyID, ask)
		}
		by := quota.Payer{Caller: r.By, Address: r.Address}
		hold, err := j.quotas.Hold(ctx, by, proxyID, func() (world.Profile, error) { return r.entry.Profile, nil })
		if err != nil {
			return seats.Answer{}, err
		}
		ask.AskToQueue = true
		answer, err := seat(ctx, proxyID, ask)
		if err == nil && answer.Status == seats.WouldQueue {
			answer, err = j.queue(ctx, by, seat, r.entry, ask, answer.Zone)
		}
		if gotNothing(answer, err) {
			j.quotas.Refund(ctx, hold)
		}
		return answer, err
	}
}

// queue charges for a place in a zone's queue, and then takes it.
func (j *Joiner) queue(
	ctx context.Context, by quota.Payer, seat seater, e *catalog.Entry, ask *seats.Request, zone string,
) (seats.Answer, error) {
	wake, err := j.quotas.Wake(ctx, by, e.ID, e.Profile, zone, ask.Claim)
	if err != nil {
		return seats.Answer{}, err
	}
	ask.AskToQueue = false
	var answer seats.Answer
	if err = j.quotas.CheckWake(ctx, e.Owner, e.ID); err == nil {
		answer, err = seat(ctx, e.ID, ask)
	}
	if gotNothing(answer, err) {
		j.quotas.Refund(ctx, wake)
	}
	return answer, err
}

// gotNothing is false after any error but a quota's refusal, since the script may have run all the same.
func gotNothing(answer seats.Answer, err error) bool {
	if err != nil {
		return world.CodeOf(err) == wire.RateLimited || world.CodeOf(err) == wire.QuotaExceeded
	}
	return answer.Status != wire.StatusReady && answer.Status != wire.StatusQueued
}
