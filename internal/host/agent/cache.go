package agent

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/worldtree/worldtree/internal/infra/unpack"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	maxArchive = 32 << 30
	maxStall   = time.Minute
	firstRetry = 2 * time.Second
	// The back-off grows to lastRetry if a failed pull downloaded something, and otherwise to lastCheapRetry.
	lastRetry      = 5 * time.Minute
	lastCheapRetry = 15 * time.Second
	// badPulls is how many pulls in a row must find an archive bad, since an HTTP cache can be wrong for a moment.
	badPulls = 3
	// maxTemporary ends the wait for any other failure, such as a mistyped host name,
	// so that worlds can fall back to an older revision.
	maxTemporary = 5 * time.Minute
	// unusedGrace keeps a build for a roll-out that stalls and falls back to it.
	unusedGrace = 15 * time.Minute
	// abandonAfter ends a pull that no order asks for any more.
	abandonAfter = 10 * time.Second
)

var validSum = regexp.MustCompile(`^[0-9a-fA-F]{64}$`)

// cache has the unpacked archives, each in a folder named by its checksum.
type cache struct {
	dir     string
	puller  unpack.Puller
	log     *slog.Logger
	changed func()
	pulls   sync.WaitGroup

	mu       sync.Mutex
	attempts map[providers.Archive]*attempt
	// used is when each folder was last needed.
	used map[string]time.Time
}

// attempt is the pulling of one archive from one URL.
type attempt struct {
	// cancel is nil between tries.
	cancel   context.CancelFunc
	progress float64
	failure  string
	// bad counts the last pulls that found the archive itself at fault.
	bad             int
	pause           time.Duration
	wanted, retryAt time.Time
	firstFailed     time.Time
}

// temporary reports whether the failure may still pass by itself.
func (try *attempt) temporary(now time.Time) bool {
	return try.bad < badPulls && now.Sub(try.firstFailed) < maxTemporary
}

func openCache(dir string, log *slog.Logger, changed func()) (*cache, error) {
	c := &cache{
		dir: filepath.Join(dir, "builds"), log: log, changed: changed,
		puller:   unpack.Puller{MaxSize: maxArchive, Stall: maxStall, Scratch: filepath.Join(dir, "builds.partial")},
		attempts: map[providers.Archive]*attempt{}, used: map[string]time.Time{},
	}
	_ = os.RemoveAll(c.puller.Scratch) // What an agent left half done.
	return c, errors.Join(os.MkdirAll(c.dir, 0o700), os.MkdirAll(c.puller.Scratch, 0o700))
}

func (c *cache) folder(a providers.Archive) string {
	return filepath.Join(c.dir, strings.ToLower(a.SHA256))
}

// want returns an archive's state, and starts a pull if one is due. The last failure is reported during a retry.
func (c *cache) want(ctx context.Context, a providers.Archive, now time.Time) wire.HostBuild {
	if !validSum.MatchString(a.SHA256) {
		return wire.HostBuild{State: failed, Failure: "the archive's sha256 is not 64 hexadecimal digits; correct it"}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.used[c.folder(a)] = now
	if _, err := os.Stat(c.folder(a)); err == nil {
		return wire.HostBuild{State: ready, Progress: 1}
	}
	try := c.attempts[a]
	if try == nil {
		try = &attempt{}
		c.attempts[a] = try
	}
	try.wanted = now
	if try.cancel == nil && !now.Before(try.retryAt) {
		ctx, try.cancel = context.WithCancel(ctx)
		c.pulls.Go(func() { c.pull(ctx, a, try) })
	}
	if try.failure != "" {
		return wire.HostBuild{
			State: failed, Progress: try.progress, Failure: try.failure, Temporary: try.temporary(now),
		}
	}
	return wire.HostBuild{State: pulling, Progress: try.progress}
}

func (c *cache) pull(ctx context.Context, a providers.Archive, try *attempt) {
	c.log.Info("pulling an archive", "sha256", a.SHA256)
	longestPause := lastCheapRetry
	err := c.puller.Pull(ctx, a, c.folder(a), func(share float64) {
		longestPause = lastRetry
		c.mu.Lock()
		defer c.mu.Unlock()
		if share = math.Floor(share*50) / 50; share != try.progress {
			try.progress = share
			c.changed()
		}
	})
	defer c.changed()
	c.mu.Lock()
	defer c.mu.Unlock()
	abandoned := ctx.Err() != nil
	try.cancel()
	try.cancel, try.progress, try.failure = nil, 0, ""
	if err == nil {
		c.log.Info("archive pulled", "sha256", a.SHA256)
	} else if !abandoned {
		try.failure, try.pause = err.Error(), min(max(2*try.pause, firstRetry), longestPause)
		if errors.Is(err, unpack.ErrBad) {
			try.bad++
		} else {
			try.bad = 0
		}
		if try.firstFailed.IsZero() {
			try.firstFailed = time.Now()
		}
		try.retryAt = time.Now().Add(try.pause)
		c.log.Warn("an archive could not be pulled", "error", err, "retry_in", try.pause)
	}
}

// sweep removes the folders that have been neither wanted nor in use for a while.
func (c *cache) sweep(inUse map[string]bool, now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for a, try := range c.attempts {
		if now.Sub(try.wanted) > abandonAfter {
			delete(c.attempts, a)
			if try.cancel != nil {
				try.cancel()
			}
		}
	}
	entries, _ := os.ReadDir(c.dir)
	for _, entry := range entries {
		folder := filepath.Join(c.dir, entry.Name())
		if last, known := c.used[folder]; !known || inUse[folder] {
			c.used[folder] = now
		} else if now.Sub(last) > unusedGrace && validSum.MatchString(entry.Name()) {
			c.remove(folder)
		}
	}
}

// remove renames first, so that half a build is never taken for one.
func (c *cache) remove(folder string) {
	delete(c.used, folder)
	trash := filepath.Join(c.puller.Scratch, filepath.Base(folder))
	if err := os.Rename(folder, trash); err != nil {
		c.log.Warn("an unused build could not be removed", "error", err)
		return
	}
	c.log.Info("unused build removed", "sha256", filepath.Base(folder))
	c.pulls.Go(func() { _ = os.RemoveAll(trash) })
}
