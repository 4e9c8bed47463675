package cli

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/worldtree/worldtree/internal/demo/player"
	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// seat waits for a seat, as the holder of --token or else as this user's guest.
func (a *app) seat(ctx context.Context, c *client.Client, proxy string, join wire.Join) (wire.Joined, error) {
	if a.token != "" {
		return player.Seat(ctx, c.As(a.token), proxy, join, a.noteWait)
	}
	// A refusal may be temporary, and a token is its guest's only key.
	// So each is kept, and tried again next time.
	for n := 1; ; n++ {
		path := guestPath(c.URL(), n)
		kept, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrPermission) {
			return wire.Joined{}, fmt.Errorf("read your guest's token: %w", err)
		} else if len(kept) == 0 {
			return a.seatNewGuest(ctx, c, path, proxy, join)
		}
		joined, err := player.Seat(ctx, c.As(a.renewGuest(ctx, c, path, string(kept))), proxy, join, a.noteWait)
		if client.CodeOf(err) != wire.Unauthenticated {
			return joined, err
		}
		a.note("The manager refuses the guest in %s, so you play as another. "+
			"It is kept, and will be tried again next time.", path)
	}
}

// renewGuest returns the newest token that it can get. The old one still serves if that fails.
func (a *app) renewGuest(ctx context.Context, c *client.Client, path, token string) string {
	guest, err := c.As(token).RenewGuest(ctx)
	if err != nil || guest.Token == "" {
		return token
	}
	if err := writeToken(path, guest.Token); err != nil {
		a.note("Your guest's renewed token cannot be kept: %v", err)
	}
	return guest.Token
}

func (a *app) seatNewGuest(
	ctx context.Context, c *client.Client, path, proxy string, join wire.Join,
) (wire.Joined, error) {
	guest, err := c.Guest(ctx)
	if code := client.CodeOf(err); code == wire.Forbidden || code == wire.NotFound {
		return wire.Joined{}, fmt.Errorf("%s signs in no guests; "+
			"give --token a player's, from `worldtree token --sub NAME`", c.URL())
	} else if err != nil {
		return wire.Joined{}, err
	}
	if err := writeToken(path, guest.Token); err != nil {
		a.note("Your guest cannot be kept, so next time you will be a new one: %v", err)
	}
	return player.Seat(ctx, c.As(guest.Token), proxy, join, a.noteWait)
}

func (a *app) noteWait(j wire.Joined) {
	why := map[string]string{
		wire.ReasonStarting:    "the world is starting",
		wire.ReasonFull:        "the world is full",
		wire.ReasonNoCapacity:  "no machine has room for the world",
		wire.ReasonStopping:    "the world is stopping, and will start again",
		wire.ReasonStartFailed: "the world failed to start, and will be tried again",
	}[j.Reason]
	place := fmt.Sprintf("you are number %d in line", j.Position)
	a.note("Waiting: %s.",
		joinLabels(label{why != "", why}, label{j.Detail != "", j.Detail}, label{j.Position > 0, place}))
}

// guestPath is where the nth guest of a manager is kept, or "" if the user has no cache folder.
func guestPath(url string, n int) string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	name := fmt.Sprintf("guest-%.8x", sha256.Sum256([]byte(url)))
	if n > 1 {
		name += fmt.Sprint("-", n)
	}
	return filepath.Join(cache, "worldtree", name)
}

// writeToken writes a token atomically, readable only by its owner.
func writeToken(path, token string) error {
	if path == "" {
		return os.ErrNotExist
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := fmt.Sprintf("%s.%d", path, os.Getpid())
	if err := os.WriteFile(draft, []byte(token), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
