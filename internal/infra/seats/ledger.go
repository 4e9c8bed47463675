package seats

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/worldtree/worldtree/internal/infra/redis"
)

var ledgerScript = redis.NewScript(source("ledger"))

// Receipt is what is needed to refund a charge. That of a renewal refunds nothing.
type Receipt struct {
	ledger, item string
	ends         int64
}

type ledgerReply struct {
	Ends int64 `json:"ends"`
	Wait int64 `json:"wait"`
}

// Charge keeps an item in a ledger for life, counting it once however often it is charged.
// If the ledger has most others, it changes nothing and says how long it is until there is room.
func (s *Seats) Charge(ctx context.Context, ledger, item string, life time.Duration, most int) (_ Receipt, wait time.Duration, _ error) {
	reply, err := s.runLedger(ctx, ledger, map[string]any{"item": item, "life": life.Milliseconds(), "most": most})
	return Receipt{ledger, item, reply.Ends}, time.Duration(reply.Wait) * time.Millisecond, err
}

// Refund takes a charge back, unless it has been renewed since.
func (s *Seats) Refund(ctx context.Context, r Receipt) error {
	if r.ends == 0 {
		return nil
	}
	_, err := s.runLedger(ctx, r.ledger, map[string]any{"item": r.item, "refund": r.ends})
	return err
}

func (s *Seats) runLedger(ctx context.Context, ledger string, arg any) (reply ledgerReply, err error) {
	text, err := json.Marshal(arg)
	if err != nil {
		return reply, err
	}
	line, err := s.await(ctx, &call{proxyID: "ledger:" + ledger, script: ledgerScript, arg: text})
	if err != nil {
		return reply, fmt.Errorf("script ledger: %w", err)
	}
	err = json.Unmarshal([]byte(line), &reply)
	return reply, err
}
