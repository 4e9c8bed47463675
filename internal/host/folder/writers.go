package folder

import (
	"context"
	"errors"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/worldtree/worldtree/internal/infra/chunk"
	"github.com/worldtree/worldtree/internal/infra/disk"
)

// location is where on this disk a chunk's bytes are.
type location struct {
	file   string
	offset int64
}

// piece is a chunk that is to be written. It is fetched unless from is set, and still has it.
type piece struct {
	ref      chunk.Ref
	from, to location
}

func piecesOf(file string, refs []chunk.Ref) []piece {
	pieces, at := make([]piece, len(refs)), location{file: file}
	for n, ref := range refs {
		pieces[n] = piece{ref: ref, to: at}
		at.offset += int64(ref.Size)
	}
	return pieces
}

// writers put pieces into files that exist, several batches at once.
type writers struct {
	ctx     context.Context
	source  chunk.Source
	running *errgroup.Group
	batch   []piece
	size    int
}

func newWriters(ctx context.Context, source chunk.Source) *writers {
	w := &writers{source: source}
	w.running, w.ctx = errgroup.WithContext(ctx)
	w.running.SetLimit(fetching.Background)
	return w
}

func (w *writers) add(p piece) {
	w.batch, w.size = append(w.batch, p), w.size+int(p.ref.Size)
	if w.size >= fetching.BatchSize || len(w.batch) == chunk.MaxBatch {
		w.flush()
	}
}

func (w *writers) flush() {
	batch := w.batch
	w.batch, w.size = nil, 0
	w.running.Go(func() error { return w.write(batch) })
}

// wait returns when all that was added has been written.
func (w *writers) wait() error {
	w.flush()
	return w.running.Wait()
}

func (w *writers) write(batch []piece) (err error) {
	if w.ctx.Err() != nil {
		return context.Cause(w.ctx)
	}
	var out output
	defer func() { err = errors.Join(err, out.close()) }()
	var plain []byte
	var missing []chunk.Ref
	var places []location
	for _, p := range batch {
		if p.from != (location{}) {
			plain = slices.Grow(plain[:0], int(p.ref.Size))[:p.ref.Size]
			if p.from.read(p.ref, plain) {
				if err := out.write(p.to, plain); err != nil {
					return err
				}
				continue
			}
		}
		missing, places = append(missing, p.ref), append(places, p.to)
	}
	if missing == nil {
		return nil
	}
	return chunk.Fetch(w.ctx, w.source, missing, func(n int, plain []byte) error { return out.write(places[n], plain) })
}

// read reports whether the chunk was there.
func (l location) read(ref chunk.Ref, plain []byte) bool {
	file, err := os.Open(l.file)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = file.ReadAt(plain, l.offset)
	return err == nil && chunk.RefOf(plain) == ref
}

// output keeps a file open while its pieces follow each other.
type output struct {
	file *os.File
	end  int64
}

func (o *output) write(at location, plain []byte) (err error) {
	if o.file == nil || o.file.Name() != at.file {
		if err := o.close(); err != nil {
			return err
		}
		if o.file, err = os.OpenFile(at.file, os.O_WRONLY, 0); err != nil {
			return err
		}
	}
	o.end = at.offset + int64(len(plain))
	_, err = o.file.WriteAt(plain, at.offset)
	return err
}

func (o *output) close() error {
	file := o.file
	if o.file = nil; file == nil {
		return nil
	}
	return errors.Join(disk.SyncFile(file, o.end), file.Close())
}
