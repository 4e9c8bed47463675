package game

import (
	"errors"
	"fmt"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Why a Server takes no more calls.
var (
	ErrOver   = errors.New("the instance is over")
	ErrClosed = errors.New("the link was closed")
)

// The refusals that a game is expected to handle. Match them with errors.Is.
var (
	// ErrBadTicket means that the ticket is unknown, used or expired: the player should join again.
	ErrBadTicket error = &Error{Code: wire.BadTicket, Detail: "the ticket is not valid"}
	// ErrConflict means that somebody else wrote the save first: load, merge and save again.
	ErrConflict error = &Error{Code: wire.Conflict, Detail: "the save has a newer revision"}
	// ErrStaleVisit means that the visit has ended, so nothing was saved.
	ErrStaleVisit error = &Error{Code: wire.StaleVisit, Detail: "the visit has ended"}
	// ErrTooLarge means that a save or a message is past its limit.
	ErrTooLarge error = &Error{Code: wire.TooLarge, Detail: "past the limit"}
)

// Error is a refused request.
type Error struct {
	Code   wire.Code
	Detail string
	// Field is the key at fault, such as saves[1] of a commit.
	Field string
}

func (e *Error) Error() string { return e.Detail + " (" + string(e.Code) + ")" }

// Is matches refusals by their code.
func (e *Error) Is(target error) bool {
	other, ok := target.(*Error)
	return ok && other.Code == e.Code
}

// CodeOf returns the code of a refusal, or "" for any other error.
func CodeOf(err error) wire.Code {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code
	}
	return ""
}

func tooLarge(what string, size, limit int) error {
	return &Error{Code: wire.TooLarge, Detail: fmt.Sprintf("%s has %d bytes; the limit is %d", what, size, limit)}
}
