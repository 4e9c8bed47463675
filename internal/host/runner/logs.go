package runner

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"regexp"

	"github.com/worldtree/worldtree/internal/host/gamelog"
	"github.com/worldtree/worldtree/internal/host/proctree"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	// tokenMargin is read before a log's tail, so that a token which the cut would split is seen whole.
	tokenMargin = 4 << 10
	// traceSize holds a long stack trace, and the error above it.
	traceSize = 64 << 10
)

// anyJWT finds a link token once its container's record is gone.
var anyJWT = regexp.MustCompile(`eyJ[\w-]+\.[\w-]+\.[\w-]+`)

// Log returns at most the last limit bytes that a container printed, without its link token.
func (r *Runner) Log(_ context.Context, id string, limit int) ([]byte, error) {
	token, err := r.tokenOf(id)
	if err != nil {
		return nil, err
	}
	return tail(r.dir.logPath(id), max(limit, 0), token)
}

// LogAfter returns the whole lines that a container has printed after an offset, without its link token.
func (r *Runner) LogAfter(_ context.Context, id string, after int64) (wire.Output, error) {
	token, err := r.tokenOf(id)
	if err != nil {
		return wire.Output{}, err
	}
	text, start, err := readEnd(r.dir.logPath(id), wire.MaxOutput+tokenMargin, after)
	return gamelog.After(mask(text, token), start, after), err
}

// tokenOf is empty once the container's record is gone. It refuses another installation's.
func (r *Runner) tokenOf(id string) (string, error) {
	rec, err := r.dir.read(id)
	if !ValidID(id) || (err == nil && rec.Installation != r.options.Installation) {
		return "", fs.ErrNotExist
	}
	return rec.Token, nil
}

func tail(path string, limit int, token string) ([]byte, error) {
	wanted := min(limit, 2*maxTextLog) + tokenMargin
	text, _, err := readEnd(path, wanted, 0)
	if err != nil {
		return nil, err
	}
	older, _, _ := readEnd(path+rotated, wanted-len(text), 0) // Most logs have no such file.
	text = mask(append(older, text...), token)
	return text[max(len(text)-limit, 0):], nil
}

// readEnd returns a file's last bytes and their offset. It leaves out most of those before seen, if it is that long.
func readEnd(path string, limit int, seen int64) (text []byte, from int64, _ error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, 0, err
	}
	if from = max(info.Size()-int64(limit), 0); seen <= info.Size() {
		from = max(from, seen-tokenMargin)
	}
	text, err = io.ReadAll(io.NewSectionReader(file, from, info.Size()-from))
	return text, from, err
}

// mask stars out tokens. The text keeps its length, which keeps a margin out of what is shown.
func mask(text []byte, token string) []byte {
	stars := func(secret []byte) []byte { return bytes.Repeat([]byte("*"), len(secret)) }
	if token != "" {
		text = bytes.ReplaceAll(text, []byte(token), stars([]byte(token)))
	}
	return anyJWT.ReplaceAllFunc(text, stars)
}

var masks = regexp.MustCompile(`\*{4,}`)

// errorLine is the line of a game's last output that best says why it ended, fit to show.
func (r *Runner) errorLine(rec record) string {
	text, _ := tail(r.dir.logPath(rec.ID), traceSize, rec.Token)
	return world.Sanitize(proctree.ErrorLine(masks.ReplaceAll(text, []byte("***"))))
}
