package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/worldtree/worldtree/internal/host/runner"
)

// ledgerLife is how long an id is remembered after it was last ordered.
const ledgerLife = 24 * time.Hour

// ledger records on disk each container id that was tried, so that none is started twice,
// and which installation the games belong to.
type ledger struct {
	dir, installationPath string
	installation          string
}

// outcome is what came of a start.
type outcome struct {
	// ProviderID is the runner's name for it, which differs if it was a spare.
	ProviderID string `json:"provider_id,omitempty"`
	Failure    string `json:"failure,omitempty"`
	Full       bool   `json:"full,omitempty"`
}

func openLedger(dir string) (*ledger, error) {
	l := &ledger{dir: filepath.Join(dir, "started"), installationPath: filepath.Join(dir, "installation")}
	kept, err := os.ReadFile(l.installationPath)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	l.installation = string(kept)
	return l, os.MkdirAll(l.dir, 0o700)
}

func (l *ledger) join(installation string) error {
	if installation == l.installation {
		return nil
	}
	if err := os.WriteFile(l.installationPath, []byte(installation), 0o600); err != nil {
		return err
	}
	l.installation = installation
	return nil
}

func (l *ledger) read(id string) (o outcome, tried bool) {
	if !runner.ValidID(id) {
		return outcome{Failure: "that is not a container id"}, true
	}
	data, err := os.ReadFile(filepath.Join(l.dir, id))
	_ = json.Unmarshal(data, &o) // An empty entry says only that it was tried.
	return o, !errors.Is(err, fs.ErrNotExist)
}

// begin comes before a start, and finish after it.
func (l *ledger) begin(id string) error { return os.WriteFile(filepath.Join(l.dir, id), nil, 0o600) }

func (l *ledger) finish(id string, o outcome) error {
	file, err := os.OpenFile(filepath.Join(l.dir, id), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(o), file.Close())
}

func (l *ledger) providerID(id string) string {
	o, _ := l.read(id)
	return cmp.Or(o.ProviderID, id)
}

func (l *ledger) prune(ordered map[string]bool, now time.Time) {
	entries, _ := os.ReadDir(l.dir)
	for _, entry := range entries {
		path := filepath.Join(l.dir, entry.Name())
		if ordered[entry.Name()] {
			_ = os.Chtimes(path, now, now)
		} else if info, err := entry.Info(); err == nil && now.Sub(info.ModTime()) > ledgerLife {
			_ = os.Remove(path)
		}
	}
}
