package join

import (
	"context"
	"time"

	"github.com/worldtree/worldtree/internal/infra/seats"
	"github.com/worldtree/worldtree/internal/manager/quota"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// withinQuota wraps seat so that the caller is charged for the seat or place. One who is past a quota is refused before
// anything has changed.
func (j *Joiner) withinQuota(r *Request, seat seater) seater {
	if r.By.Staff() {
		return seat
	}
	return func(ctx context.Context, proxyID string, ask *seats.Request) (seats.Answer, error) {
		by := quota.Payer{Caller: r.By, Address: r.Address}
		hold, err := j.quotas.Hold(ctx, by, proxyID, func() (world.Profile, error) { return j.profileOf(ctx, proxyID) })
		if err != nil {
			return seats.Answer{}, err
		}
		ask.AskToQueue = true
		answer, err := seat(ctx, proxyID, ask)
		if err == nil && answer.Status == seats.WouldQueue {
			answer, err = j.queue(ctx, by, seat, proxyID, ask, answer.Zone)
		}
		if gotNothing(answer, err) {
			j.quotas.Refund(ctx, hold)
		}
		return answer, err
	}
}

// queue charges for a place in a zone's queue, and then takes it.
func (j *Joiner) queue(
	ctx context.Context, by quota.Payer, seat seater, proxyID string, ask *seats.Request, zone string,
) (seats.Answer, error) {
	profile, err := j.profileOf(ctx, proxyID)
	if err != nil {
		return seats.Answer{}, err
	}
	wake, err := j.quotas.Wake(ctx, by, proxyID, profile, zone, ask.Claim)
	if err != nil {
		return seats.Answer{}, err
	}
	ask.AskToQueue = false
	answer, err := seat(ctx, proxyID, ask)
	if gotNothing(answer, err) {
		j.quotas.Refund(ctx, wake)
	}
	return answer, err
}

func (j *Joiner) profileOf(ctx context.Context, proxyID string) (world.Profile, error) {
	e, err := j.catalog.Lookup(ctx, proxyID, time.Time{})
	if err != nil {
		return world.Profile{}, err
	}
	return e.Profile, nil
}

// gotNothing is false after any error but a quota's refusal, since the script may have run all the same.
func gotNothing(answer seats.Answer, err error) bool {
	if err != nil {
		return world.CodeOf(err) == wire.RateLimited
	}
	return answer.Status != wire.StatusReady && answer.Status != wire.StatusQueued
}
