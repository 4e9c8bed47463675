package dev

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"

	"github.com/worldtree/worldtree/internal/infra/localdb"
)

const (
	holderName    = "holder"    // who has the lock, for the message that refuses another
	survivorsName = "survivors" // the address that games dial, for as long as any may run
)

// folder is the data folder, locked. The system frees the lock however the process ends.
type folder struct {
	dir  string
	lock *flock.Flock
}

func lockFolder(dir string) (*folder, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	f := &folder{dir: dir, lock: flock.New(filepath.Join(dir, "lock"))}
	if err := f.create(); err != nil {
		return nil, fmt.Errorf("cannot make the data folder; choose another with --data: %w", err)
	}
	locked, err := f.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot lock the data folder; choose another with --data: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("%s is in use by another `worldtree dev` (%s): "+
			"stop that one, or give this one its own --data and --listen",
			dir, cmp.Or(f.read(holderName), "still starting"))
	}
	_ = os.Remove(f.path(holderName))
	return f, nil
}

func (f *folder) create() error {
	if _, err := os.Stat(f.dir); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	// The folder holds secrets, and usually lies in somebody's repository.
	return f.write(".gitignore", "*")
}

func (f *folder) sign(url string) {
	_ = f.write(holderName, fmt.Sprintf("pid %d, at %s", os.Getpid(), url))
}

func (f *folder) unlock() {
	_ = os.Remove(f.path(holderName))
	_ = f.lock.Unlock()
}

func (f *folder) secret() (string, error) {
	if secret := os.Getenv("WORLDTREE_SECRET"); secret != "" {
		return secret, nil
	}
	return localdb.Secret(f.path("secret"))
}

// survivorsAddress is where the last run served, if it ended without stopping its games.
func (f *folder) survivorsAddress() string { return f.read(survivorsName) }

func (f *folder) expectSurvivors(address string) error { return f.write(survivorsName, address) }

func (f *folder) expectNoSurvivors() error { return os.RemoveAll(f.path(survivorsName)) }

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) read(name string) string {
	data, _ := os.ReadFile(f.path(name))
	return strings.TrimSpace(string(data))
}

func (f *folder) write(name, line string) error {
	return os.WriteFile(f.path(name), []byte(line+"\n"), 0o600)
}
