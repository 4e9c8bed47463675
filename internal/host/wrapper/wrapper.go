// Package wrapper is `worldtree wrap`: the parent of a game that knows nothing of worldtree.
// It keeps the link for it, watches it, and loads and saves its folder.
package wrapper

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/worldtree/worldtree/internal/host/folder"
	"github.com/worldtree/worldtree/internal/host/proctree"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/game"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	keyBind      = "WORLDTREE_BIND"
	keyContainer = "WORLDTREE_CONTAINER"
	keyFolder    = "WORLDTREE_FOLDER"

	// assignmentTimeout is how long a wrapper that recovers looks for its instance. A spare has none.
	assignmentTimeout = 5 * time.Second
)

// Wrapper runs one build's game, for one instance at a time.
type Wrapper struct {
	// Build has been completed by package config.
	Build providers.Build
	Cache folder.Cache
	// Bind is the address that the game should listen on, or empty for all.
	Bind string
	// Stdout and Stderr get the game's.
	Stdout, Stderr io.Writer
	Log            *slog.Logger

	// container marks the game's processes.
	container string
}

// FromEnv returns the wrapper that a provider has described in the environment.
func FromEnv(stdout, stderr io.Writer) (*Wrapper, error) {
	w := &Wrapper{
		Bind: os.Getenv(keyBind), Stdout: stdout, Stderr: stderr, Log: NewLog(stderr),
		container: os.Getenv(keyContainer),
	}
	if err := json.Unmarshal([]byte(os.Getenv(providers.KeyWrap)), &w.Build); err != nil || w.Build.Wrap == nil {
		return nil, errors.New("a provider starts the wrapper, for a build that has wrap; " +
			"to run it yourself, give --register")
	}
	if bind, set := w.Build.Env[keyBind]; set {
		w.Bind = bind
	}
	w.Cache.Size, _ = strconv.ParseInt(os.Getenv(providers.KeyFolderCache), 10, 64)
	w.Cache.Size = cmp.Or(w.Cache.Size, providers.DefaultFolderCache)
	var err error
	w.Cache.Dir, err = filepath.Abs(cmp.Or(os.Getenv(providers.KeyFolders), "folders"))
	return w, err
}

// NewLog returns a log whose lines can be told from the game's.
func NewLog(w io.Writer) *slog.Logger {
	return slog.New(slog.NewTextHandler(w, nil)).With("from", "worldtree")
}

// Run serves the instance that this container is given. When ctx ends, the game is stopped and saved.
func (w *Wrapper) Run(ctx context.Context) error {
	if how := os.Getenv(providers.KeyRecover); how != "" {
		looking, cancel := context.WithTimeout(ctx, assignmentTimeout)
		defer cancel()
		return game.Run(looking, func(_ context.Context, i game.Instance) error {
			r := w.newRun(ctx)
			defer r.close()
			return r.recover(i, how)
		})
	}
	debug.SetTraceback("crash") // a panic then ends with a signal, after which the supervisor has the folder saved
	r := w.newRun(ctx)
	defer r.close()
	if os.Getenv(wire.KeyToken) == "" && !needsInstance(w.Build) {
		return r.serveWarm(ctx)
	}
	return game.Run(ctx, r.serve)
}

// RunRegistered offers this machine to a manager, and serves one instance after another until ctx ends.
func (w *Wrapper) RunRegistered(ctx context.Context, offer game.Offer) error {
	// No provider clears up after a wrapper that was killed here, and its game would hold the ports.
	w.container = fmt.Sprintf("%s@%s", offer.Address, w.Cache.Dir)
	if err := proctree.KillMarked(keyContainer + "=" + w.container); err != nil {
		return fmt.Errorf("end the game that an earlier wrapper left: %w", err)
	}
	return game.RunRegistered(ctx, offer, func(ctx context.Context, i game.Instance) error {
		r := w.newRun(ctx)
		defer r.close()
		if err := r.serve(ctx, i); err != nil {
			w.Log.Error("the instance failed", "instance", i.InstanceID, "error", err)
		}
		return nil
	})
}

// Install copies this program to a path, from which an init container hands it to a game's.
func Install(path string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	from, err := os.Open(self)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Chmod(0o755), to.Close())
}
