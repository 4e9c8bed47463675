package chunk

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
)

// Source is a store that chunks are read from.
type Source interface {
	// Get returns the chunks in the order of refs, or fails.
	Get(context.Context, []Ref) ([]Packed, error)
}

// Reader gives the plain bytes of chunks, in order and checked.
type Reader struct {
	// batches holds a function for each that has yet to be read. The first started of them are being fetched.
	batches    []func() ([][]byte, error)
	started    int
	background int
	ready      [][]byte
}

// NewReader returns a Reader. End ctx to stop what it fetches in the background.
func NewReader(ctx context.Context, source Source, refs []Ref, tuning Tuning) *Reader {
	r := &Reader{background: tuning.Background}
	for batch := range Batches(refs, tuning.BatchSize) {
		r.batches = append(r.batches, sync.OnceValues(func() ([][]byte, error) { return fetch(ctx, source, batch) }))
	}
	return r
}

func (r *Reader) Read(p []byte) (n int, err error) {
	if len(r.ready) == 0 {
		if len(r.batches) == 0 {
			return 0, io.EOF
		}
		for ; r.started < min(r.background, len(r.batches)); r.started++ {
			go r.batches[r.started]() //nolint:errcheck // The call below gets the same result.
		}
		if r.ready, err = r.batches[0](); err != nil {
			return 0, err
		}
		r.batches[0] = nil // or it would hold its bytes to the end
		r.batches, r.started = r.batches[1:], max(r.started-1, 0)
	}
	n = copy(p, r.ready[0])
	if r.ready[0] = r.ready[0][n:]; len(r.ready[0]) == 0 {
		r.ready = r.ready[1:]
	}
	return n, nil
}

func fetch(ctx context.Context, source Source, refs []Ref) ([][]byte, error) {
	packed, err := source.Get(ctx, refs)
	if err != nil {
		return nil, err
	}
	if !slices.EqualFunc(packed, refs, func(p Packed, ref Ref) bool { return p.Ref == ref }) {
		return nil, fmt.Errorf("%w: the store answered with others than were asked for", ErrDamaged)
	}
	plain := make([][]byte, len(packed))
	for i, p := range packed {
		if plain[i], err = p.Unpack(); err != nil {
			return nil, err
		}
	}
	return plain, nil
}
