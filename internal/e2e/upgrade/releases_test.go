//go:build unix

// Package upgrade_test holds the present program to the promise that what a release stored opens whole in it.
// Each release is built from the repository's history, and writes its own data.
package upgrade_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/child"
	"github.com/worldtree/worldtree/internal/testkit/stores"
)

// releases has one release of each earlier format version. docs/operations/restarts.md lists them too.
var releases = []struct {
	format int
	commit string
}{
	{1, "d8e21dc61c173ac293e6a5e01a9b1a1a2dc3f16f"},
}

const repository = "../../.."

func TestMain(m *testing.M) { stores.Main(m) }

// fromEachRelease runs a test with the paths of a release's binary and of the present one.
func fromEachRelease(t *testing.T, test func(t *testing.T, old, present string)) {
	t.Parallel()
	for _, release := range releases {
		t.Run(fmt.Sprint("format ", release.format), func(t *testing.T) {
			old, present := binaries(t, release.commit)
			test(t, old, present)
		})
	}
}

var (
	building      sync.Mutex
	presentBinary string
)

func binaries(t *testing.T, commit string) (old, present string) {
	building.Lock()
	defer building.Unlock()
	cache, err := os.UserCacheDir()
	require.NoError(t, err)
	old = filepath.Join(cache, "worldtree", "releases", commit, "worldtree")
	if _, err := os.Stat(old); err != nil {
		buildRelease(t, commit, old)
	}
	if presentBinary == "" {
		path := filepath.Join(stores.Folder(t), "worldtree")
		require.NoError(t, child.Build(t.Context(), path))
		presentBinary = path
	}
	return old, presentBinary
}

func buildRelease(t *testing.T, commit, path string) {
	if err := run(t.Context(), repository, "git", "cat-file", "-e", commit); err != nil {
		t.Skipf("needs git, and commit %s in the repository's history (git fetch --unshallow): %v", commit, err)
	}
	source := t.TempDir()
	archive := filepath.Join(source, "source.tar")
	require.NoError(t, run(t.Context(), repository, "git", "archive", "-o", archive, commit))
	require.NoError(t, run(t.Context(), source, "tar", "-xf", archive))

	// Under another name first, so that no other run finds half a binary.
	draft := fmt.Sprint(path, ".", os.Getpid())
	defer os.Remove(draft)
	require.NoError(t, run(t.Context(), source, "go", "build", "-buildvcs=false", "-o", draft, "./cmd/worldtree"))
	require.NoError(t, os.Rename(draft, path))
}

func run(ctx context.Context, dir, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w\n%s", program, args[0], err, out)
	}
	return nil
}
