package chunk

import (
	"context"
	"io"

	"golang.org/x/sync/errgroup"
)

// Sink is a store that takes the chunks of one upload.
type Sink interface {
	// Missing returns the chunks that the store lacks. It keeps the others until the upload has ended.
	Missing(context.Context, []Ref) ([]Ref, error)
	Put(context.Context, []Packed) error
}

// Tuning trades memory for speed.
type Tuning struct {
	// BatchSize is about how many plain bytes go in one call to a store.
	BatchSize int
	// Background is how many calls may run beside the caller. With 0 the store is called by the caller alone.
	Background int
}

// Writer cuts streams into chunks, and sends those that a Sink lacks.
type Writer struct {
	ctx     context.Context
	sink    Sink
	tuning  Tuning
	sending *errgroup.Group
	batch   batch
	// spare has the buffers of batches that have been sent.
	spare chan []byte
}

// batch keeps its chunks' order, so that a store can put them side by side.
type batch struct {
	refs  []Ref
	plain map[Ref][]byte
	// buffer has the chunks' bytes up to size, and after that what has been read and not yet cut.
	buffer []byte
	size   int
}

// NewWriter returns a Writer, whose Close must be called.
func NewWriter(ctx context.Context, sink Sink, tuning Tuning) *Writer {
	w := &Writer{sink: sink, tuning: tuning, spare: make(chan []byte, tuning.Background+1)}
	w.sending, w.ctx = errgroup.WithContext(ctx)
	w.sending.SetLimit(tuning.Background)
	w.batch = w.newBatch(nil)
	return w
}

func (w *Writer) newBatch(uncut []byte) batch {
	var buffer []byte
	select {
	case buffer = <-w.spare:
	default:
		buffer = make([]byte, 0, w.tuning.BatchSize+MaxSize)
	}
	return batch{plain: map[Ref][]byte{}, buffer: append(buffer[:0], uncut...)}
}

// Add reads r to its end, and returns its chunks. They are in the store only once Close has succeeded.
// earlier may have the chunks of an earlier version that is in the store. Those that come again are not sent.
func (w *Writer) Add(r io.Reader, earlier ...Ref) (refs []Ref, _ error) {
	b, ended := &w.batch, false
	// uncut reads until size bytes wait to be cut, or all that r has.
	uncut := func(size int) (_ []byte, err error) {
		for end := b.size + size; !ended && len(b.buffer) < end && err == nil; {
			var n int
			n, err = r.Read(b.buffer[len(b.buffer):end])
			b.buffer = b.buffer[:len(b.buffer)+n]
			if ended = err == io.EOF; ended { //nolint:errorlint // A wrapped EOF is a broken connection.
				err = nil
			}
		}
		return b.buffer[b.size:], err
	}
	defer func() { b.buffer = b.buffer[:b.size] }()

	var ref Ref
	for next := successors(earlier); ; refs = append(refs, ref) {
		// A cut depends only on its chunk's bytes, so one that comes again is found by its hash, which costs less.
		ref = next[ref]
		size := int(ref.Size)
		data, err := uncut(size)
		if err == nil && size > 0 && size <= len(data) && RefOf(data[:size]) == ref {
			b.buffer = append(b.buffer[:b.size], data[size:]...)
			continue
		}
		if err == nil {
			data, err = uncut(MaxSize)
		}
		if err != nil || len(data) == 0 {
			return refs, err
		}
		plain := cut(data)
		if ref = RefOf(plain); b.plain[ref] == nil {
			b.refs, b.plain[ref] = append(b.refs, ref), plain
		}
		if b.size += len(plain); b.size >= w.tuning.BatchSize || len(b.refs) == MaxBatch {
			if err := w.flush(); err != nil {
				return nil, err
			}
		}
	}
}

// successors has the chunk that follows each, and the first after the zero Ref.
func successors(refs []Ref) map[Ref]Ref {
	next := map[Ref]Ref{}
	var before Ref
	for _, ref := range refs[:max(len(refs)-1, 0)] { // the last was cut by its stream's end
		next[before], before = ref, ref
	}
	return next
}

// Close sends what is left, and waits for all of it.
func (w *Writer) Close() error {
	err := w.flush()
	if failed := w.sending.Wait(); failed != nil {
		return failed
	}
	return err
}

func (w *Writer) flush() error {
	full := w.batch
	// The next batch comes last, so that it can have the buffer of a call that this one has waited for.
	defer func() { w.batch = w.newBatch(full.buffer[full.size:]) }()
	switch {
	case w.ctx.Err() != nil:
		return context.Cause(w.ctx)
	case full.size == 0:
		return nil
	case w.tuning.Background == 0:
		return w.send(full)
	}
	w.sending.Go(func() error { return w.send(full) })
	return nil
}

func (w *Writer) send(b batch) error {
	defer func() { w.spare <- b.buffer }()
	missing, err := w.sink.Missing(w.ctx, b.refs)
	if err != nil || len(missing) == 0 {
		return err
	}
	packed := make([]Packed, len(missing))
	for i, ref := range missing {
		packed[i] = Pack(ref, b.plain[ref])
	}
	return w.sink.Put(w.ctx, packed)
}
