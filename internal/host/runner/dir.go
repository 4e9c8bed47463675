package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/worldtree/worldtree/internal/host/proctree"
	"github.com/worldtree/worldtree/providers"
)

var idPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,127}$`)

// ValidID reports whether id can be a container's. Ids name files, so this keeps them inside the folder.
func ValidID(id string) bool { return idPattern.MatchString(id) }

var folders = []string{"containers", "folders", "logs", "ports", "spares"}

// worldFolders is where wrappers keep them.
const worldFolders = "folders"

// record is a container on disk, from before its process starts until it is stopped.
type record struct {
	ID           string         `json:"id"`
	Installation string         `json:"installation"`
	Host         string         `json:"host"`
	Ports        map[string]int `json:"ports"`
	// Folder is where its build's archive is unpacked, if it has one.
	Folder string `json:"folder,omitempty"`
	// Token is kept so that it can be scrubbed from what the game prints.
	Token string `json:"token"`
	// Process is its supervisor. An earlier release left Supervised unset: there it is the game or
	// its sidecar, and Relay may be a process that writes its logs.
	Process    proctree.Process `json:"process"`
	Supervised bool             `json:"supervised,omitempty"`
	Relay      proctree.Process `json:"relay,omitzero"`
	// Tags label its JSON log.
	Tags providers.Tags `json:"tags,omitzero"`
	// Status is how the game ended. If it is Supervised, none of its processes is left by then.
	Status string `json:"status,omitempty"`

	// Game is what the supervisor runs. It reads that here, and the Assignment too.
	Game       *game                 `json:"game,omitempty"`
	Assignment *providers.Assignment `json:"assignment,omitempty"`
	// ControlPort is set once the sidecar listens: see pollSidecar.
	ControlPort int `json:"bell,omitempty"`
	// Spare is set until the container is claimed. It keeps its ID then,
	// and ClaimedAs is the one that Start was given.
	Spare      *spare        `json:"spare,omitempty"`
	ClaimedAs  string        `json:"claimed_as,omitempty"`
	LinkWithin time.Duration `json:"link_within,omitempty"`
}

func (rec record) container() providers.Container {
	return providers.Container{
		ID: cmp.Or(rec.ClaimedAs, rec.ID), ProviderID: rec.ID, Host: rec.Host, Ports: rec.Ports,
		LinkWithin: rec.LinkWithin,
	}
}

func (rec record) running() bool  { return rec.Status == "" && rec.Process.Alive() }
func (rec record) lacksPID() bool { return rec.Status == "" && rec.Process.PID == 0 }

// dir is the runner's folder. Writers hold its lock; readers need none, as files are replaced whole.
// Only the file "place" is synced to disk: a power cut that loses a record also ends its process.
type dir struct {
	root string
	// semaphore queues this runner's goroutines, which the file lock does not tell apart.
	semaphore chan struct{}
	file      *flock.Flock
}

func dirAt(root string) *dir {
	return &dir{root: root, semaphore: make(chan struct{}, 1), file: flock.New(filepath.Join(root, "runner.lock"))}
}

func openDir(root string) (*dir, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	d := dirAt(root)
	for _, folder := range folders {
		if err := os.MkdirAll(d.path(folder), 0o700); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (d *dir) path(parts ...string) string  { return filepath.Join(d.root, filepath.Join(parts...)) }
func (d *dir) recordPath(id string) string  { return d.path("containers", id+".json") }
func (d *dir) logPath(id string) string     { return d.path("logs", id+".log") }
func (d *dir) jsonLogPath(id string) string { return d.path("logs", id+".jsonl") }

func (d *dir) lock(ctx context.Context) (unlock func(), err error) {
	select {
	case d.semaphore <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if _, err := d.file.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		<-d.semaphore
		return nil, fmt.Errorf("lock %s: %w", d.root, err)
	}
	return func() {
		_ = d.file.Unlock()
		<-d.semaphore
	}, nil
}

// place returns the folder's random id, and makes it on first use.
func (d *dir) place() (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	unlock, err := d.lock(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	kept, err := os.ReadFile(d.path("place"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if place := strings.TrimSpace(string(kept)); place != "" {
		return place, nil
	}
	file, err := os.Create(d.path("place"))
	if err != nil {
		return "", err
	}
	place := rand.Text()
	_, err = file.WriteString(place + "\n")
	return place, errors.Join(err, file.Sync(), file.Close())
}

func (d *dir) ids() ([]string, error) {
	entries, err := os.ReadDir(d.path("containers"))
	var ids []string
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), ".json"); ok {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// has also returns true for a record that cannot be read.
func (d *dir) has(id string) bool {
	_, err := d.read(id)
	return !errors.Is(err, fs.ErrNotExist)
}

func (d *dir) read(id string) (record, error) {
	if !ValidID(id) {
		return record{}, fs.ErrNotExist
	}
	var data []byte
	err := retryWhileInUse(func() (err error) {
		data, err = os.ReadFile(d.recordPath(id))
		return err
	})
	if err != nil {
		return record{}, err
	}
	// A power cut can leave a record empty or zeroed. Its process went with the power.
	if len(data) == 0 || data[0] == 0 {
		return record{}, fs.ErrNotExist
	}
	var rec record
	if err := json.Unmarshal(data, &rec); err != nil || rec.ID != id {
		return record{}, &damagedError{path: d.recordPath(id), data: data}
	}
	return rec, nil
}

func (d *dir) write(rec record) error {
	data, err := json.Marshal(rec)
	if err != nil {
		return err
	}
	draft := d.path("containers", "draft")
	if err := os.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	return retryWhileInUse(func() error { return os.Rename(draft, d.recordPath(rec.ID)) })
}

func (d *dir) remove(id string) error {
	_ = os.Remove(d.path("spares", id))
	if err := retryWhileInUse(func() error { return os.Remove(d.recordPath(id)) }); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// update changes a record under the lock. It never brings back one that was removed.
func (d *dir) update(ctx context.Context, id string, change func(*record)) (record, error) {
	unlock, err := d.lock(ctx)
	if err != nil {
		return record{}, err
	}
	defer unlock()
	rec, err := d.read(id)
	if err != nil {
		return record{}, err
	}
	change(&rec)
	return rec, d.write(rec)
}
