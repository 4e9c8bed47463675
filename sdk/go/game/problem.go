package game

import (
	"encoding/json"
	"io"
	"net/http"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// refusalStatuses are those with which a manager refuses a game's requests.
var refusalStatuses = map[wire.Code]int{
	wire.Unauthenticated:  http.StatusUnauthorized,
	wire.Forbidden:        http.StatusForbidden,
	wire.NotFound:         http.StatusNotFound,
	wire.MethodNotAllowed: http.StatusMethodNotAllowed,
	wire.Conflict:         http.StatusConflict,
	wire.InstanceOver:     http.StatusGone,
	wire.TooLarge:         http.StatusRequestEntityTooLarge,
	wire.Invalid:          http.StatusUnprocessableEntity,
	wire.RateLimited:      http.StatusTooManyRequests,
	wire.Internal:         http.StatusInternalServerError,
	wire.Unavailable:      http.StatusServiceUnavailable,
}

// managerRefusal is a problem, which after a keep-alive may carry a payload.
type managerRefusal struct {
	wire.Problem
	Payload json.RawMessage `json:"payload"`
}

func (r *managerRefusal) Unwrap() error { return &r.Problem }

// readRefusal returns nil unless the answer is the manager's own: a whole problem whose code goes with its status.
// A proxy on the way may answer with any status, or any JSON, and that must never end a game.
func readRefusal(response *http.Response) *managerRefusal {
	var r managerRefusal
	err := json.NewDecoder(io.LimitReader(response.Body, 2*maxPayload)).Decode(&r)
	if err != nil || r.Status != response.StatusCode || r.Status != refusalStatuses[r.Code] ||
		r.Title == "" || r.Detail == "" {
		return nil
	}
	return &r
}
