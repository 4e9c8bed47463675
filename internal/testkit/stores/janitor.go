package stores

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/worldtree/worldtree/internal/infra/localdb"
)

const (
	janitorVariable = "WORLDTREE_TEST_JANITOR"
	rootPrefix      = "worldtree-test-"
)

// janitor is a second copy of this binary. It cleans up when its input closes, which the system
// sees to even if the first copy panics or is killed.
type janitor struct {
	root  string
	cmd   *exec.Cmd
	input io.Closer
}

var (
	hiring sync.Mutex
	hired  *janitor
)

func init() {
	root := os.Getenv(janitorVariable)
	if !strings.HasPrefix(filepath.Base(root), rootPrefix) {
		return
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
	if sweep(root) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

// Close stops this process's servers and removes their folders and databases. Main calls it.
func Close() error {
	hiring.Lock()
	defer hiring.Unlock()
	if hired == nil {
		return nil
	}
	j := hired
	hired = nil
	return errors.Join(sweep(j.root), j.cmd.Process.Kill(), j.cmd.Process.Release(), j.input.Close())
}

func hireJanitor() (*janitor, error) {
	hiring.Lock()
	defer hiring.Unlock()
	if hired != nil {
		return hired, nil
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	root := filepath.Join(os.TempDir(), rootPrefix+strings.ToLower(rand.Text()[:12]))
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), janitorVariable+"="+root)
	localdb.Detach(cmd)
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	hired = &janitor{root, cmd, input}
	return hired, os.Mkdir(root, 0o700)
}

func newFolder() (string, error) {
	j, err := hireJanitor()
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(j.root, "")
}

func databasePrefix(root string) string {
	return strings.ReplaceAll(filepath.Base(root), "-", "_") + "_"
}

func sweep(root string) error {
	var errs []error
	// Servers change their folders during the walk, so what cannot be read is passed over.
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && localdb.Holds(path) {
			errs = append(errs, localdb.Reap(path))
			return filepath.SkipDir
		}
		return nil
	})
	if server := os.Getenv(DatabaseVariable); server != "" {
		errs = append(errs, dropAll(server, databasePrefix(root)))
	}
	return errors.Join(append(errs, os.RemoveAll(root))...)
}

func dropAll(server, prefix string) error {
	query := fmt.Sprintf("SELECT datname FROM pg_database WHERE starts_with(datname, '%s')", prefix)
	results, err := execute(server, query)
	if err != nil {
		return err
	}
	for _, row := range results[0].Rows {
		err = errors.Join(err, drop(server, string(row[0])))
	}
	return err
}
