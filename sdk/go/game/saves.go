package game

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Load reads a save. If there is none, its revision is 0 and its data is null.
func (s *Server) Load(ctx context.Context, scope, key string) (wire.Save, error) {
	load := &wire.Load{Header: s.header("load"), Scope: scope, Key: key}
	var saved wire.Save
	err := s.call(ctx, &request{header: load.Header, message: load, reply: "loaded"}, &saved)
	return saved, err
}

// Save replaces the given revision (0 for the first) of a world's or zone's save, and returns the
// new one once it is committed. Data is encoded as JSON; a json.RawMessage loses only its white space.
//
// ErrConflict means that another revision stands. After a dropped link that one may have been built
// on this very save, so merge in a way that is safe to repeat.
func (s *Server) Save(ctx context.Context, scope, key string, revision int64, data any) (int64, error) {
	encoded, err := encodeSave("data", data)
	if err != nil {
		return 0, err
	}
	write := &wire.Write{Header: s.header("save"), Scope: scope, Key: key, Revision: revision, Data: encoded}
	return s.saveShared(ctx, &request{header: write.Header, message: write, reply: "saved"}, write.Part())
}

func (s *Server) saveShared(ctx context.Context, r *request, p wire.Part) (int64, error) {
	var saved wire.Saved
	err := s.call(ctx, r, &saved)
	if !r.unsure || !errors.Is(err, ErrConflict) {
		return saved.Revision, err
	}
	// The conflict may be with an earlier attempt, whose answer was lost.
	current, loadErr := s.Load(ctx, p.Scope, p.Key)
	if loadErr != nil {
		return 0, loadErr
	}
	stored, _ := encode(current.Data)
	if sent, _ := encode(p.Data); current.Revision > p.Revision && bytes.Equal(stored, sent) {
		return current.Revision, nil
	}
	return 0, err
}

func encodeSave(what string, v any) (json.RawMessage, error) {
	encoded, err := encode(v)
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", what, err)
	}
	if len(encoded) > wire.MaxSave {
		return nil, tooLarge(what, len(encoded), wire.MaxSave)
	}
	return encoded, nil
}

// encodeOptional leaves out what is nil.
func encodeOptional(what string, v any) (json.RawMessage, error) {
	if raw, ok := v.(json.RawMessage); v == nil || (ok && raw == nil) {
		return nil, nil
	}
	return encodeSave(what, v)
}
