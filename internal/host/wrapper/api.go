package wrapper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/worldtree/worldtree/internal/host/localapi"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	defaultHangTimeout = 3 * time.Minute
	// exitTimeout is how long a game on the local API has to exit by itself, once it is told that it is over.
	exitTimeout = 5 * time.Second
	// betweenSaves is how long a game that is past its drain may take from one answer to its next request.
	betweenSaves = 2 * time.Second
	watchEvery   = 250 * time.Millisecond
)

// listen opens the local API, if the build has one and it is not open yet.
func (r *run) listen() (err error) {
	if r.Build.Wrap.API && r.api == nil {
		if r.api, err = localapi.Listen(); err == nil {
			r.apiEnded = r.api.Ended()
		}
	}
	return err
}

// watchAPI stops the run once its game has made no call for too long. It returns sooner if ctx ends.
func (r *run) watchAPI(ctx context.Context) {
	limit := cmp.Or(r.Build.Wrap.HangTimeout.Std(), defaultHangTimeout)
	for left := limit; left > 0; left = limit - r.api.Silence() {
		select {
		case <-time.After(left):
		case <-ctx.Done():
			return
		}
	}
	r.stop(hung{limit})
}

// hung is a cause of a run's stop.
type hung struct{ after time.Duration }

func (h hung) Error() string {
	return fmt.Sprintf("the game made no call to the local API for %s, so it counts as hung; "+
		"keep asking for its messages, or raise wrap.hang_timeout", h.after)
}

// endByAPI has a game on the local API save and exit, and returns what the manager is to be told.
func (r *run) endByAPI() wire.Done {
	cause := context.Cause(r.playing)
	_, isHung := errors.AsType[hung](cause)
	if !isHung {
		r.awaitDone()
	}
	byItself := closed(r.game.Ended())
	r.api.End()
	if !isHung {
		select {
		case <-r.game.Ended():
		case <-time.After(exitTimeout):
		}
	}
	exit := r.game.Stop(exitTimeout)
	_ = r.folder.SetRunning(false) // if the mark stays, the folder is only kept for longer
	switch said := r.api.Done(); {
	case said != nil:
		return wire.Done{Reason: said.Reason, Failed: said.Failed || exit.Killed && r.remote != nil, Crashed: said.Crashed}
	case r.life.Err() != nil: // the manager has ended it, and hears no more
		return wire.Done{}
	case isHung:
		return wire.Done{Reason: cause.Error(), Crashed: true, Failed: true}
	case byItself:
		return wire.Done{Reason: exit.Reason + ", and had not said done", Crashed: exit.Crashed, Failed: true}
	}
	return wire.Done{Reason: "the game did not say done within its drain", Failed: true}
}

// awaitDone passes a drain on. Past its time it still waits for a game that waits for the manager.
func (r *run) awaitDone() {
	if r.playing.Err() == nil || r.life.Err() != nil {
		return
	}
	timeout := r.timeToStop()
	r.api.Drain(context.Cause(r.playing).Error(), timeout)
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline) || r.api.Busy(betweenSaves); {
		select {
		case <-r.api.Ended():
			return
		case <-r.game.Ended():
			return
		case <-r.life.Done():
			return
		case <-time.After(watchEvery):
		}
	}
}
