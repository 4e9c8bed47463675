package chunk

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
)

// Source is a store that chunks are read from.
type Source interface {
	// Get returns the chunks in the order of refs, or fails.
	Get(context.Context, []Ref) ([]Packed, error)
}

// Fetch gets a batch of chunks, and passes on each one's plain bytes, checked. They are valid until take returns.
func Fetch(ctx context.Context, source Source, refs []Ref, take func(nth int, plain []byte) error) error {
	packed, err := source.Get(ctx, refs)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(packed, refs, func(p Packed, ref Ref) bool { return p.Ref == ref }) {
		return fmt.Errorf("%w: the store answered with others than were asked for", ErrDamaged)
	}
	for n, p := range packed {
		if err := p.unpack(func(plain []byte) error { return take(n, plain) }); err != nil {
			return err
		}
	}
	return nil
}

type reader struct {
	ctx     context.Context
	source  Source
	batches [][]Ref
	ready   bytes.Buffer
}

// NewReader gives the plain bytes of chunks, in order. It fetches about batchSize at a time, and checks all of a
// batch before it gives any.
func NewReader(ctx context.Context, source Source, refs []Ref, batchSize int) io.Reader {
	return &reader{ctx: ctx, source: source, batches: slices.Collect(Batches(refs, batchSize))}
}

func (r *reader) Read(p []byte) (int, error) {
	if r.ready.Len() == 0 && len(r.batches) > 0 {
		r.ready.Reset()
		r.ready.Grow(int(Size(r.batches[0])))
		err := Fetch(r.ctx, r.source, r.batches[0], func(_ int, plain []byte) error {
			_, err := r.ready.Write(plain)
			return err
		})
		if err != nil {
			r.ready.Reset()
			return 0, err
		}
		r.batches = r.batches[1:]
	}
	return r.ready.Read(p)
}
