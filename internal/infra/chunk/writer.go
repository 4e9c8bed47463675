package chunk

import (
	"bytes"
	"context"
	"io"

	"github.com/restic/chunker"
	"golang.org/x/sync/errgroup"
)

// Other values would cut at other places. All that is stored would still open, but be stored once more.
const (
	polynomial = chunker.Pol(0x3DA3358B4DC173)
	// averageBits puts a cut about 256 KiB after MinSize.
	averageBits = 18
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
	cutter  *chunker.Chunker
	buffer  []byte
	batch   map[Ref][]byte
	held    int
}

// NewWriter returns a Writer, whose Close must be called.
func NewWriter(ctx context.Context, sink Sink, tuning Tuning) *Writer {
	w := &Writer{sink: sink, tuning: tuning, cutter: chunker.New(nil, polynomial), batch: map[Ref][]byte{}}
	w.sending, w.ctx = errgroup.WithContext(ctx)
	w.sending.SetLimit(tuning.Background)
	return w
}

// Add reads r to its end, and returns its chunks. They are in the store only once Close has succeeded.
func (w *Writer) Add(r io.Reader) (refs []Ref, _ error) {
	source := &errorKeeper{from: r}
	w.cutter.ResetWithBoundaries(source, polynomial, MinSize, MaxSize)
	w.cutter.SetAverageBits(averageBits)
	for {
		piece, err := w.cutter.Next(w.buffer)
		if source.err != nil || err != nil {
			return refs, source.err
		}
		w.buffer = piece.Data
		ref := RefOf(piece.Data)
		refs = append(refs, ref)
		w.batch[ref] = bytes.Clone(piece.Data)
		if w.held += len(piece.Data); w.held >= w.tuning.BatchSize || len(w.batch) == MaxBatch {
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
	batch := w.batch
	w.batch, w.held = map[Ref][]byte{}, 0
	switch {
	case w.ctx.Err() != nil:
		return context.Cause(w.ctx)
	case len(batch) == 0:
		return nil
	case w.tuning.Background == 0:
		return w.send(batch)
	}
	w.sending.Go(func() error { return w.send(batch) })
	return nil
}

func (w *Writer) send(batch map[Ref][]byte) error {
	refs := make([]Ref, 0, len(batch))
	for ref := range batch {
		refs = append(refs, ref)
	}
	missing, err := w.sink.Missing(w.ctx, refs)
	if err != nil || len(missing) == 0 {
		return err
	}
	packed := make([]Packed, len(missing))
	for i, ref := range missing {
		packed[i] = Pack(ref, batch[ref])
	}
	return w.sink.Put(w.ctx, packed)
}

// errorKeeper keeps a failed read's error from the chunker, which reads on for ever after io.ErrUnexpectedEOF.
type errorKeeper struct {
	from io.Reader
	err  error
}

func (k *errorKeeper) Read(p []byte) (int, error) {
	n, err := k.from.Read(p)
	if err != nil && err != io.EOF { //nolint:errorlint // A wrapped EOF is a store's broken connection.
		k.err = err
		return n, io.ErrClosedPipe
	}
	return n, err
}
