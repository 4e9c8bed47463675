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
	batches    []func() ([]byte, error)
	started    int
	background int
	// ready is what is left of buffer, which goes to spare when it has been read.
	ready, buffer []byte
	spare         chan []byte
}

// NewReader returns a Reader. End ctx to stop what it fetches in the background.
func NewReader(ctx context.Context, source Source, refs []Ref, tuning Tuning) *Reader {
	r := &Reader{background: tuning.Background, spare: make(chan []byte, tuning.Background+1)}
	for batch := range Batches(refs, tuning.BatchSize) {
		r.batches = append(r.batches, sync.OnceValues(func() ([]byte, error) { return r.fetch(ctx, source, batch) }))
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
		if r.buffer, err = r.batches[0](); err != nil {
			return 0, err
		}
		r.batches[0] = nil // or it would hold its bytes to the end
		r.ready, r.batches, r.started = r.buffer, r.batches[1:], max(r.started-1, 0)
	}
	n = copy(p, r.ready)
	if r.ready = r.ready[n:]; len(r.ready) == 0 {
		r.spare <- r.buffer
	}
	return n, nil
}

func (r *Reader) fetch(ctx context.Context, source Source, refs []Ref) (plain []byte, _ error) {
	packed, err := source.Get(ctx, refs)
	if err != nil {
		return nil, err
	}
	if !slices.EqualFunc(packed, refs, func(p Packed, ref Ref) bool { return p.Ref == ref }) {
		return nil, fmt.Errorf("%w: the store answered with others than were asked for", ErrDamaged)
	}
	select {
	case plain = <-r.spare:
	default:
	}
	size := packedSlack
	for _, ref := range refs {
		size += int(ref.Size)
	}
	plain = slices.Grow(plain[:0], size)
	for _, p := range packed {
		unpacked, err := p.unpackInto(plain[len(plain):])
		if err != nil {
			return nil, err
		}
		plain = append(plain, unpacked...) // which is in place already
	}
	return plain, nil
}
