package seats

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/internal/world/plan"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Observation is a proxy's seats and queues.
type Observation struct {
	// Shards lacks the instances that Redis knows nothing of.
	Shards map[string]Shard      `json:"shards"`
	Queues map[string]plan.Queue `json:"queues"`
	// Expiry is when the next held seat or place runs out, in Unix milliseconds, or 0.
	Expiry  int64  `json:"expiry"`
	Reasons string `json:"reasons"`
}

// Shard is one instance's seats.
type Shard struct {
	Used     int  `json:"used"`
	Offered  bool `json:"offered"`
	Joinable bool `json:"joinable"`
	// Vacant is when it last became empty, in Unix milliseconds.
	Vacant int64 `json:"vacant"`
}

// Observe drops what has expired, the places that the profile no longer allows and the instances that were not live
// at readAt, serves the queues, and reports the rest. A proxy that is asleep, with nobody waiting, is forgotten.
func (s *Seats) Observe(
	ctx context.Context, proxyID string, access AccessState, p world.Profile,
	live []string, readAt time.Time, asleep bool,
) (Observation, error) {
	arg := struct {
		AccessState
		Zones  json.RawMessage `json:"zones"`
		Live   []string        `json:"live,omitempty"`
		ReadAt int64           `json:"read_at"`
		Asleep bool            `json:"asleep"`
		After  cursor          `json:"after,omitempty"`
	}{access, DescribeZones(p), live, readAt.UnixMilli(), asleep, nil}
	seen := Observation{Shards: map[string]Shard{}, Queues: map[string]plan.Queue{}}
	for {
		reply, err := s.run(ctx, observeScript, proxyID, arg)
		if err != nil {
			return Observation{}, err
		}
		maps.Copy(seen.Shards, reply.Shards)
		maps.Copy(seen.Queues, reply.Queues)
		if !reply.More {
			seen.Expiry, seen.Reasons = reply.Expiry, reply.Reasons
			return seen, nil
		}
		arg.After = reply.After
		if arg.After != nil {
			arg.Live = nil // only the clean-up reads it
		}
		if reply.Describe != nil {
			arg.Zones = DescribeZones(p, reply.Describe...)
		}
	}
}

// Queues counts who waits for a proxy, by zone, and changes nothing.
func (s *Seats) Queues(ctx context.Context, proxyID string) ([]wire.Queue, error) {
	queues := []wire.Queue{}
	for after := cursor(nil); ; {
		reply, err := s.run(ctx, queuesScript, proxyID, struct {
			After cursor `json:"after,omitempty"`
		}{after})
		queues, after = append(queues, reply.Lines...), reply.After
		if err != nil || !reply.More {
			slices.SortFunc(queues, func(a, b wire.Queue) int { return strings.Compare(a.Zone, b.Zone) })
			return queues, err
		}
	}
}

// withdrawBatch is how many instances one script is given to withdraw.
const withdrawBatch = 200

type withdrawal struct {
	Instances []string `json:"instances,omitempty"`
	IfIdle    bool     `json:"if_idle"`
	Whole     bool     `json:"whole"`
}

// Withdraw takes instances off offer and frees their seats.
func (s *Seats) Withdraw(ctx context.Context, proxyID string, instanceIDs ...string) error {
	for some := range slices.Chunk(instanceIDs, withdrawBatch) {
		if err := s.do(ctx, withdrawScript, proxyID, withdrawal{Instances: some}); err != nil {
			return err
		}
	}
	return nil
}

// WithdrawIdle is Withdraw for instances in which nobody has a seat; for a whole collection, nobody
// may be waiting either. It reports whether that was so. If they are not stopped after all,
// their links offer them again within seconds.
func (s *Seats) WithdrawIdle(ctx context.Context, proxyID string, whole bool, instanceIDs ...string) (bool, error) {
	for {
		some := instanceIDs[:min(len(instanceIDs), withdrawBatch)]
		reply, err := s.runToEnd(ctx, withdrawScript, proxyID, withdrawal{some, true, whole})
		instanceIDs = instanceIDs[len(some):]
		if err != nil || reply.Busy || len(instanceIDs) == 0 {
			return err == nil && !reply.Busy, err
		}
	}
}

// Explain records why players wait, unless that is what was observed.
func (s *Seats) Explain(ctx context.Context, proxyID string, observed string, reasons map[string]plan.Reason) error {
	if observed == "" && len(reasons) == 0 {
		return nil
	}
	text, err := json.Marshal(reasons)
	if len(reasons) == 0 {
		text = []byte("{}")
	}
	if err != nil || string(text) == observed {
		return err
	}
	return s.do(ctx, explainScript, proxyID, map[string]string{"reasons": string(text)})
}
