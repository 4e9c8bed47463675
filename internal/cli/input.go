package cli

import (
	"context"
	"io"
	"os"
)

// openInput opens a file, or standard input for "-". Its Read fails once ctx ends. A plain read from a
// terminal or a pipe would go on waiting, since WithSignals has caught the Ctrl-C.
func (a *app) openInput(ctx context.Context, path string) (io.ReadCloser, error) {
	source := io.NopCloser(a.stdin)
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		source = file
	}
	reader, writer := io.Pipe()
	stop := context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		defer stop()
		_, err := io.Copy(writer, source)
		_ = source.Close() // it was only read
		writer.CloseWithError(err)
	}()
	return reader, nil
}
