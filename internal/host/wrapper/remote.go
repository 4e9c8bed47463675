package wrapper

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/google/uuid"

	"github.com/worldtree/worldtree/internal/host/folder"
	"github.com/worldtree/worldtree/internal/infra/chunk"
	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// remote is a folder.Remote on the manager's routes. Each call is repeated through outages.
type remote struct{ server *game.Server }

// call also retries internal errors of the manager or of a proxy, since this disk may hold the only copy of the work.
func (r *remote) call(ctx context.Context, method, path string, body []byte, read func(io.Reader) error) error {
	const lastPause = 8 * time.Second
	for pause := 250 * time.Millisecond; ; pause *= 2 {
		err := r.server.Call(ctx, method, path, body, read)
		if game.CodeOf(err) != wire.Internal || pause > lastPause {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}

func (r *remote) bytes(ctx context.Context, method, path string, body []byte) (answer []byte, err error) {
	err = r.call(ctx, method, path, body, func(from io.Reader) (err error) {
		answer, err = io.ReadAll(from)
		return err
	})
	return answer, err
}

func (r *remote) decode(ctx context.Context, method, path string, body []byte, answer any) error {
	return r.call(ctx, method, path, body, func(from io.Reader) error { return json.NewDecoder(from).Decode(answer) })
}

func (r *remote) Head(ctx context.Context) (head wire.Folder, err error) {
	err = r.decode(ctx, http.MethodGet, "folder", nil, &head)
	return head, err
}

func (r *remote) Snapshot(ctx context.Context) ([]byte, error) {
	return r.bytes(ctx, http.MethodGet, "folder/snapshot", nil)
}

func (r *remote) Get(ctx context.Context, refs []chunk.Ref) ([]chunk.Packed, error) {
	packed := make([]chunk.Packed, len(refs))
	read := func(from io.Reader) (err error) {
		for i := 0; i < len(packed) && err == nil; i++ {
			packed[i], err = chunk.Decode(from)
		}
		return err
	}
	return packed, r.call(ctx, http.MethodPost, "folder/fetch", chunk.EncodeRefs(refs...), read)
}

func (r *remote) report(ctx context.Context, report wire.FolderReport) error {
	body, _ := json.Marshal(report) // strings always encode
	_, err := r.bytes(ctx, http.MethodPost, "folder/report", body)
	return err
}

func (r *remote) Begin() folder.Upload { return upload{r, "?upload=" + uuid.NewString()} }

type upload struct {
	*remote
	query string
}

func (u upload) Missing(ctx context.Context, refs []chunk.Ref) ([]chunk.Ref, error) {
	missing, err := u.bytes(ctx, http.MethodPost, "folder/missing"+u.query, chunk.EncodeRefs(refs...))
	if err != nil {
		return nil, retriable(err)
	}
	return chunk.DecodeRefs(missing)
}

func (u upload) Put(ctx context.Context, chunks []chunk.Packed) error {
	_, err := u.bytes(ctx, http.MethodPost, "folder/chunks"+u.query, chunk.Encode(chunks))
	return retriable(err)
}

func (u upload) Commit(ctx context.Context, revision int64, snapshot []byte) (int64, error) {
	var saved wire.Save
	path := fmt.Sprintf("folder/snapshot%s&revision=%d", u.query, revision)
	err := u.decode(ctx, http.MethodPut, path, snapshot, &saved)
	return saved.Revision, retriable(err)
}

// retriable marks the refusals that a new upload may get past.
func retriable(err error) error {
	switch game.CodeOf(err) {
	case wire.Conflict:
		return errors.Join(folder.ErrConflict, err)
	case wire.NotFound:
		return errors.Join(folder.ErrChunksMissing, err)
	}
	return err
}
