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
	cutter  cutter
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
	w := &Writer{sink: sink, tuning: tuning, spare: make(chan []byte, tuning.Background+2)}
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
func (w *Writer) Add(r io.Reader) (refs []Ref, _ error) {
	for b, ended := &w.batch, false; ; {
		for !ended && len(b.buffer) < b.size+MaxSize {
			n, err := r.Read(b.buffer[len(b.buffer) : b.size+MaxSize])
			b.buffer = b.buffer[:len(b.buffer)+n]
			if ended = err == io.EOF; err != nil && !ended { //nolint:errorlint // A wrapped EOF is a broken connection.
				b.buffer = b.buffer[:b.size]
				return nil, err
			}
		}
		uncut := b.buffer[b.size:]
		if len(uncut) == 0 {
			return refs, nil
		}
		plain := uncut[:w.cutter.first(uncut)]
		ref := RefOf(plain)
		if refs = append(refs, ref); b.plain[ref] == nil {
			b.refs, b.plain[ref] = append(b.refs, ref), plain
		}
		if b.size += len(plain); b.size >= w.tuning.BatchSize || len(b.refs) == MaxBatch {
			if err := w.flush(); err != nil {
				return nil, err
			}
		}
	}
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
	w.batch = w.newBatch(full.buffer[full.size:])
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
