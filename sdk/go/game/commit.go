package game

import (
	"context"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Part is one save of a commit. PlayerPart and SharedPart make one.
type Part struct {
	visit *Visit
	part  wire.Part
	err   error
}

// PlayerPart is what SavePlayer would write. It is encoded at once.
func PlayerPart(v *Visit, save PlayerSave) Part {
	part, err := save.encode(v)
	if save.Data == nil {
		err = &Error{Code: wire.Invalid, Detail: "a player's save needs Data"}
	}
	return Part{v, part, err}
}

// SharedPart is what Save would write. It is encoded at once.
func SharedPart(scope, key string, revision int64, data any) Part {
	encoded, err := encodeSave("data", data)
	return Part{part: wire.Part{Scope: scope, Key: key, Revision: revision, Data: encoded}, err: err}
}

// Commit writes all of some saves or none, and returns their new revisions. It takes its turn among the saves of each
// of its visits, and takes effect once however often the link drops.
//
// Change the game's own state only when it has succeeded, and build no other save of these players meanwhile.
// After an *Error nothing was written. If ctx ends first the commit may still be made, so pass one that does not.
func (s *Server) Commit(ctx context.Context, parts ...Part) ([]int64, error) {
	commit := &wire.Commit{Header: s.header("commit")}
	var visits []*Visit
	for _, p := range parts {
		if p.err != nil {
			return nil, p.err
		}
		if commit.Saves = append(commit.Saves, p.part); p.visit != nil {
			visits = append(visits, p.visit)
		}
	}
	var committed wire.Committed
	err := s.afterEarlierSaves(ctx, visits, func() error {
		return s.call(s.life, &request{header: commit.Header, message: commit, reply: "committed"}, &committed)
	})
	if err != nil {
		return nil, err
	}
	return committed.Revisions, nil
}
