package seats

import (
	"context"
	"time"
)

// Receipt is what is needed to refund a charge. That of a renewal refunds nothing.
type Receipt struct {
	ledger, item string
	ends         int64
}

// Charge keeps an item in a ledger for life, counting it once however often it is charged.
// If the ledger has most others, it changes nothing and says how long it is until there is room.
func (s *Seats) Charge(
	ctx context.Context, ledger, item string, life time.Duration, most int,
) (_ Receipt, wait time.Duration, _ error) {
	arg := map[string]any{"item": item, "life": life.Milliseconds(), "most": most}
	reply, err := s.run(ctx, ledgerScript, "ledger:"+ledger, arg)
	return Receipt{ledger, item, reply.Ends}, time.Duration(reply.Wait) * time.Millisecond, err
}

// Refund takes a charge back, unless it has been renewed since.
func (s *Seats) Refund(ctx context.Context, r Receipt) error {
	if r.ends == 0 {
		return nil
	}
	return s.do(ctx, ledgerScript, "ledger:"+r.ledger, map[string]any{"item": r.item, "refund": r.ends})
}
