package saves

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash"
	"io"
	"slices"
	"time"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/chunk"
	"github.com/worldtree/worldtree/internal/infra/snapshot"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// An export is a tar archive. docs/saves.md describes it.
const (
	formatName = "worldtree-export"
	// formatVersion adds folders. An export with none is written as plainVersion, which every release reads.
	formatVersion, plainVersion = 2, 1
	manifestName                = "worldtree.json"
	endName                     = "end.json"
)

type manifest struct {
	Format  string        `json:"format"`
	Version int           `json:"version"`
	Proxy   wire.NewProxy `json:"proxy"`
	// Data is apart from Proxy, and in base64, so that it comes back byte for byte.
	Data         []byte `json:"data,omitempty"`
	Closed       bool   `json:"closed"`
	PasswordHash string `json:"password_hash"`
}

type rule struct {
	Rule      string    `json:"rule"`
	Player    string    `json:"player"`
	Reason    string    `json:"reason"`
	CreatedAt time.Time `json:"created_at"`
}

// entry describes a save. If it has a checksum, its bytes are the next file. A folder's chunks come before it.
type entry struct {
	Scope     string            `json:"scope"`
	Key       string            `json:"key"`
	Character string            `json:"character,omitempty"`
	Revision  int64             `json:"revision"`
	Area      string            `json:"area,omitempty"`
	Positions map[string]string `json:"positions,omitempty"`
	Binary    bool              `json:"binary"`
	Folder    bool              `json:"folder,omitempty"`
	Size      int64             `json:"size"`
	SHA256    string            `json:"sha256,omitempty"`
}

// ending has the checksum of all the .json files before it, which in turn have those of the saves.
type ending struct {
	SHA256 string `json:"sha256"`
}

type exporter struct {
	*Saves
	q       *db.Queries
	proxyID string
	tar     *tar.Writer
	sum     hash.Hash
	count   int
}

// Export writes a proxy, as it is at one moment, to the writer that begin returns.
func (s *Saves) Export(ctx context.Context, by auth.Caller, ref string, begin func(code string) io.Writer) error {
	p, err := s.catalog.Managed(ctx, by, ref)
	if err != nil {
		return err
	}
	return s.moves.do(ctx, func() error {
		if err := s.audit.Record(ctx, s.store.Queries, by, "proxy.export", p.ID, nil); err != nil {
			return err
		}
		return s.store.LongTx(ctx, func(q *db.Queries) error {
			e := &exporter{Saves: s, q: q, proxyID: p.ID, tar: tar.NewWriter(begin(p.Code)), sum: sha256.New()}
			for _, part := range []func(context.Context) error{e.manifest, e.rules, e.saves} {
				if err := part(ctx); err != nil {
					return err
				}
			}
			if err := e.writeJSON(endName, ending{hex.EncodeToString(e.sum.Sum(nil))}); err != nil {
				return err
			}
			return e.tar.Close()
		})
	})
}

func (e *exporter) begin(name string, size int64) error {
	return e.tar.WriteHeader(&tar.Header{
		Name: name, Size: size, Mode: 0o600, ModTime: e.clock.Now().Truncate(time.Second),
	})
}

func (e *exporter) writeJSON(name string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := e.begin(name, int64(len(text))); err != nil {
		return err
	}
	_, err = io.MultiWriter(e.tar, e.sum).Write(text)
	return err
}

func (e *exporter) manifest(ctx context.Context) error {
	p, err := e.q.ProxyGet(ctx, e.proxyID)
	if err != nil {
		return err
	}
	version := plainVersion
	if folders, err := e.q.FoldersExist(ctx, e.proxyID); err != nil {
		return err
	} else if folders {
		version = formatVersion
	}
	return e.writeJSON(manifestName, manifest{
		Format: formatName, Version: version, Data: p.Data, Closed: p.Closed, PasswordHash: p.PasswordHash,
		Proxy: wire.NewProxy{
			Name: p.Name, Profile: p.Profile, Code: p.Code, Owner: p.Owner,
			Description: p.Description, Public: &p.Public,
			Region: p.Region, Mode: p.Mode, Map: p.Map, MaxPlayers: p.MaxPlayers, Settings: p.Settings,
			AlwaysOn: p.AlwaysOn, AllowList: p.AllowList,
			EndsWithCollection: p.EndsWithCollection, EndsWithAnyInstance: p.EndsWithAnyInstance,
		},
	})
}

func (e *exporter) rules(ctx context.Context) error {
	var last rule
	for page := 1; ; page++ {
		rows, err := e.q.ExportRules(ctx, e.proxyID, last.Rule, last.Player)
		if err != nil || len(rows) == 0 {
			return err
		}
		rules := make([]rule, len(rows))
		for i, row := range rows {
			rules[i] = rule(row)
		}
		if err := e.writeJSON(fmt.Sprintf("rules/%d.json", page), rules); err != nil {
			return err
		}
		last = rules[len(rules)-1]
	}
}

func (e *exporter) saves(ctx context.Context) error {
	after := db.ExportSavesParams{ProxyID: e.proxyID}
	for {
		rows, err := e.q.ExportSaves(ctx, after)
		if err != nil || len(rows) == 0 {
			return err
		}
		for _, row := range rows {
			if err := e.save(ctx, row); err != nil {
				return err
			}
			after.AfterScope, after.AfterKey, after.AfterPersona = row.Scope, row.Key, row.Persona
		}
	}
}

func (e *exporter) save(ctx context.Context, row db.ExportSavesRow) error {
	e.count++
	about := entry{
		Scope: row.Scope, Key: row.Key, Character: row.Persona, Revision: row.Revision, Area: row.Area,
		Binary: row.BlobID != nil, Folder: row.Folder, Size: row.Size, SHA256: row.Sha256,
	}
	if err := json.Unmarshal(row.Positions, &about.Positions); err != nil {
		return err
	}
	if row.Folder {
		if err := e.chunks(ctx, *row.BlobID); err != nil {
			return err
		}
	}
	if err := e.writeJSON(fmt.Sprintf("saves/%d.json", e.count), about); err != nil || row.Sha256 == "" {
		return err
	}
	if err := e.begin(fmt.Sprintf("saves/%d.data", e.count), row.Size); err != nil {
		return err
	}
	content, err := e.content(ctx, row)
	if err == nil {
		_, err = io.Copy(e.tar, content)
	}
	return err
}

func (e *exporter) content(ctx context.Context, row db.ExportSavesRow) (io.Reader, error) {
	if row.BlobID != nil {
		return e.readBlob(ctx, e.q, *row.BlobID)
	}
	return e.readPieces(ctx, row.Size, func(start int64) ([]byte, error) {
		if start == 0 {
			return row.Head, nil
		}
		name := db.SaveGetParams{ProxyID: e.proxyID, Scope: row.Scope, Key: row.Key, Persona: row.Persona}
		return e.slice(ctx, e.q, name, row.Revision, start)
	}), nil
}

// chunks writes each that a snapshot names, once and still compressed.
func (e *exporter) chunks(ctx context.Context, blobID string) error {
	entries, err := e.readSnapshot(ctx, e.q, blobID)
	if err != nil {
		return err
	}
	seen, files := map[chunk.Ref]bool{}, 0
	refs := slices.DeleteFunc(snapshot.Chunks(entries), func(ref chunk.Ref) bool {
		repeated := seen[ref]
		seen[ref] = true
		return repeated
	})
	return source{e.Saves, e.q, e.proxyID}.each(ctx, refs, func(batch []chunk.Packed) error {
		files++
		if err := e.begin(fmt.Sprintf("chunks/%d-%d", e.count, files), int64(chunk.EncodedSize(batch))); err != nil {
			return err
		}
		return chunk.Write(e.tar, batch)
	})
}
