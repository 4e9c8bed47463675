package saves

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"hash"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/manager/catalog"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	maxDescription = 4 << 20 // of one .json file
	maxRevision    = 1 << 53 // which every engine can still count
)

var errForeign = world.Refuse(wire.Invalid, "this is not a worldtree export; "+
	"give a file from `worldtree proxies export`, unpacking it first if it was compressed")

func damaged(what string) error {
	return world.Refuse(wire.Invalid,
		"the export is truncated or damaged (%s), so nothing was imported; export or copy it again", what)
}

// Overrides replace what an export says of its proxy, where they are not empty.
type Overrides struct{ Code, Profile, Region, Map string }

type importer struct {
	*Saves
	q       *db.Queries
	proxyID string
	profile string
	tar     *tar.Reader
	sum     hash.Hash
	// next has the chunks that came for the next save, which is a folder.
	next *blob
}

// Import creates a proxy from an export, wholly or not at all.
func (s *Saves) Import(ctx context.Context, by auth.Caller, with Overrides, body io.Reader) (wire.Proxy, error) {
	in := &importer{Saves: s, tar: tar.NewReader(body), sum: sha256.New()}
	err := s.moves.do(ctx, func() error {
		m, err := in.manifest()
		if err != nil {
			return err
		}
		n := m.Proxy
		n.Code, n.Profile = cmp.Or(with.Code, n.Code), cmp.Or(with.Profile, n.Profile)
		n.Region, n.Map = cmp.Or(with.Region, n.Region), cmp.Or(with.Map, n.Map)
		n.Data = m.Data
		row, err := s.catalog.Adopt(ctx, n)
		if err != nil {
			return err
		}
		in.proxyID, in.profile, row.PasswordHash = row.ID, row.Profile, m.PasswordHash
		return s.store.LongTx(ctx, func(q *db.Queries) error {
			in.q = q
			if err := in.create(ctx, row, m.Closed); err != nil {
				return err
			}
			if err := in.contents(ctx); err != nil {
				return err
			}
			if err := s.catalog.AssignAddress(ctx, q, row); err != nil {
				return err
			}
			return s.audit.Record(ctx, q, by, "proxy.import", row.ID,
				map[string]any{"name": row.Name, "profile": row.Profile})
		})
	})
	if err != nil {
		return wire.Proxy{}, err
	}
	s.bus.Local(bus.Hint{Kind: bus.Due})
	s.bus.Notify(bus.Proxy, in.proxyID)
	return s.catalog.Get(ctx, by, in.proxyID)
}

// Read reads the archive's current file. It fails only with refusals.
func (in *importer) Read(p []byte) (int, error) {
	n, err := in.tar.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged("it ends in the middle of a file")
	}
	return n, err
}

func (in *importer) readJSON(file *tar.Header, value any) error {
	if file.Size > maxDescription {
		return damaged("a description is too large")
	}
	text, err := io.ReadAll(io.TeeReader(in, in.sum))
	if err == nil && json.Unmarshal(text, value) != nil {
		return damaged("a description cannot be read")
	}
	return err
}

func (in *importer) manifest() (m manifest, _ error) {
	file, err := in.tar.Next()
	if err != nil || file.Name != manifestName {
		return m, errForeign
	}
	switch err := in.readJSON(file, &m); {
	case m.Version > formatVersion:
		return m, world.Refuse(wire.Invalid,
			"the export has format version %d, and this manager reads %d; upgrade it", m.Version, formatVersion)
	case err != nil:
		return m, err
	case m.Format != formatName || m.Version < plainVersion:
		return m, errForeign
	case m.PasswordHash != "" && !auth.IsHash(m.PasswordHash):
		return m, damaged("password_hash is not a usable argon2id hash")
	case len(m.Data) > 0 && !json.Valid(m.Data):
		return m, damaged("the proxy's data is not JSON")
	}
	return m, nil
}

func (in *importer) create(ctx context.Context, row db.Proxy, closed bool) error {
	if err := catalog.Insert(ctx, in.q, row, "give another with --code (?code=)"); err != nil {
		return err
	}
	return in.q.ImportAccess(ctx, closed, row.ID)
}

func (in *importer) contents(ctx context.Context) error {
	for {
		file, err := in.tar.Next()
		switch {
		case err != nil:
			return damaged("it stops before " + endName)
		case file.Name == endName:
			return in.end(file)
		case strings.HasPrefix(file.Name, "rules/"):
			err = in.rules(ctx, file)
		case strings.HasPrefix(file.Name, "chunks/"):
			err = in.chunks(ctx)
		case strings.HasPrefix(file.Name, "saves/"):
			err = in.save(ctx, file)
		default:
			err = damaged("it holds a file that no export has")
		}
		if postgres.Violates(err, "saves_pkey") || postgres.Violates(err, "access_rules_pkey") ||
			postgres.Violates(err, "access_rule") {
			return damaged("a save or a rule is unknown or given twice")
		}
		if err != nil {
			return err
		}
	}
}

func (in *importer) end(file *tar.Header) error {
	want := hex.EncodeToString(in.sum.Sum(nil))
	var end ending
	if err := in.readJSON(file, &end); err != nil || end.SHA256 == want {
		return err
	}
	return damaged("the checksum in " + endName + " does not match")
}

func (in *importer) rules(ctx context.Context, file *tar.Header) error {
	var rules []rule
	if err := in.readJSON(file, &rules); err != nil {
		return err
	}
	if slices.ContainsFunc(rules, func(r rule) bool { return r.Rule == string(catalog.Ban) }) {
		if err := catalog.CheckRestriction(ctx, in.q, in.proxyID, in.profile, catalog.Bans); err != nil {
			return err
		}
	}
	for _, r := range rules {
		err := cmp.Or(
			world.CheckText("rule", r.Rule, world.MaxName),
			world.CheckRequired("player", r.Player, world.MaxKey),
			world.CheckText("reason", r.Reason, world.MaxReason),
		)
		if err != nil {
			return damaged(err.Error())
		}
		// JSON has the years 0 to 9999, and the date must stay within them in every time zone.
		if year := r.CreatedAt.UTC().Year(); year < 1 || year > 9998 {
			return damaged("a rule's created_at is out of range")
		}
		err = in.q.ImportRule(ctx, db.ImportRuleParams{
			ProxyID: in.proxyID, Rule: r.Rule, Player: r.Player, Reason: r.Reason, CreatedAt: r.CreatedAt,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (e entry) check() error {
	err := cmp.Or(
		world.CheckSaveKey(e.Scope, e.Key),
		world.CheckText("character", e.Character, world.MaxName),
		world.CheckText("area", e.Area, world.MaxName),
	)
	for area, position := range e.Positions {
		err = cmp.Or(err, world.CheckText("area", area, world.MaxName))
		if len(position) > world.MaxPosition || !json.Valid([]byte(position)) {
			return damaged("a position is too large or not JSON")
		}
	}
	switch {
	case err != nil:
		return damaged(err.Error())
	case e.Revision < 0 || e.Revision > maxRevision,
		e.Binary && e.Scope == wire.ScopePlayer,
		!e.Binary && e.Size > wire.MaxSave,
		e.Folder && (!e.Binary || e.Scope != wire.ScopeZone):
		return damaged("it describes a save that cannot exist")
	}
	return nil
}

func (in *importer) save(ctx context.Context, file *tar.Header) error {
	e := entry{Positions: map[string]string{}}
	if err := in.readJSON(file, &e); err != nil {
		return err
	}
	if err := e.check(); err != nil {
		return err
	}
	row := db.ImportSaveParams{
		ProxyID: in.proxyID, Scope: e.Scope, Key: e.Key, Persona: e.Character,
		Revision: e.Revision, Area: e.Area, Positions: []byte("{}"),
	}
	if len(e.Positions) > 0 {
		row.Positions, _ = json.Marshal(e.Positions) // strings always encode
	}
	if e.SHA256 != "" {
		content, err := in.tar.Next()
		switch {
		case err != nil || content.Size != e.Size:
			return damaged("a save's bytes are missing, or not of the stated size")
		case e.Binary:
			row.BlobID, err = in.blob(ctx, e)
		default:
			row.Data, err = in.data(e)
		}
		if err != nil {
			return err
		}
	}
	return in.q.ImportSave(ctx, row)
}

func (in *importer) chunks(ctx context.Context) (err error) {
	if in.next == nil {
		if in.next, err = in.openBlob(ctx, in.q, in.proxyID, uuid.NewString()); err != nil {
			return err
		}
	}
	return inExport(in.next.receiveChunks(ctx, in))
}

// inExport says of a fault in a folder's chunks or snapshot that it is the export's.
func inExport(err error) error {
	if code := world.CodeOf(err); code == wire.Invalid || code == wire.NotFound {
		return damaged("a folder's chunks are missing or do not match")
	}
	return err
}

func (in *importer) blob(ctx context.Context, e entry) (id *string, _ error) {
	in.next = nil // it is collected once its hold has run out
	b, err := in.openBlob(ctx, in.q, in.proxyID, uuid.NewString())
	if err != nil {
		return nil, err
	}
	var w written
	if e.Folder {
		w, err = b.writeSnapshot(ctx, in.proxyID, in)
		err = inExport(err)
	} else if err = in.checkSize(e.Size); err == nil {
		w, err = b.write(ctx, in, in.checkSize)
	}
	if err != nil {
		return nil, err
	}
	if w.sha256 != e.SHA256 {
		return nil, damaged("a binary save's checksum does not match")
	}
	return &w.id, w.seal(ctx, in.q)
}

func (in *importer) data(e entry) ([]byte, error) {
	data := make([]byte, e.Size)
	if _, err := io.ReadFull(in, data); err != nil {
		return nil, err
	}
	if sum := sha256.Sum256(data); hex.EncodeToString(sum[:]) != e.SHA256 || !json.Valid(data) || !utf8.Valid(data) {
		return nil, damaged("a save's checksum does not match, or it is not JSON in UTF-8")
	}
	return data, nil
}
