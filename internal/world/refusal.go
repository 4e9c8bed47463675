package world

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Refusal is an error that the caller may read. Any other error is shown only in the log.
type Refusal struct {
	Code   wire.Code
	Detail string
	// Field is the key at fault, if there is one.
	Field      string
	RetryAfter time.Duration
	cause      error
}

func (r *Refusal) Error() string {
	if r.cause != nil {
		return r.Detail + ": " + r.cause.Error()
	}
	return r.Detail
}

func (r *Refusal) Unwrap() error { return r.cause }

// Refuse makes a refusal. Its text names the cause and the remedy.
func Refuse(code wire.Code, format string, args ...any) *Refusal {
	return &Refusal{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Invalid refuses the value of a key. The text goes on from the key's name.
func Invalid(field, format string, args ...any) *Refusal {
	return &Refusal{Code: wire.Invalid, Field: field, Detail: field + " " + fmt.Sprintf(format, args...)}
}

// Unavailable says that a store is unreachable. The cause may name hosts, so callers never see it.
func Unavailable(store string, cause error) *Refusal {
	return &Refusal{
		Code: wire.Unavailable, Detail: store + " is unavailable; try again shortly", RetryAfter: time.Second,
		cause: cause,
	}
}

// RateLimited says what there was too much of, and for how long to wait.
func RateLimited(wait time.Duration, what string) *Refusal {
	detail := fmt.Sprintf("%s; try again in %s", what, max(wait.Round(time.Second), time.Second))
	return &Refusal{Code: wire.RateLimited, Detail: detail, RetryAfter: wait}
}

// Shed refuses a call for which there is no room just now.
func Shed(code wire.Code, why string) *Refusal {
	return &Refusal{Code: code, Detail: why + "; try again once Retry-After has passed", RetryAfter: Backoff()}
}

// Backoff is 1, 2 or 3 s at random, so that callers who are refused together do not retry together.
func Backoff() time.Duration { return time.Duration(1+rand.N(3)) * time.Second }

// CodeOf returns a refusal's code, wire.Internal for any other error, and "" for nil.
func CodeOf(err error) wire.Code {
	if err == nil {
		return ""
	}
	return AsRefusal(err).Code
}

// AsRefusal returns what a caller may be told about err.
func AsRefusal(err error) *Refusal {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal
	}
	return &Refusal{Code: wire.Internal, Detail: "the manager failed; its log has the cause", cause: err}
}

// What players are told in place of a game's or a provider's own words, which are for staff.
const (
	StartFailed = "the game did not start; an admin can read why in its instance's reason"
	GameFailed  = "the game ended unexpectedly; an admin can read why in its instance's reason"
	NoCapacity  = "no server is free; an admin can read why in its container's reason"
	NotSaved    = "the last save was not made; an admin can read why"
)
