package cli

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// seat waits for a seat, as the holder of --token or else as this user's guest.
func (a *app) seat(ctx context.Context, c *client.Client, proxy string, join wire.Join) (wire.Joined, error) {
	if a.token != "" {
		return c.As(a.token).Seat(ctx, proxy, join, a.noteWait)
	}
	path := guestPath(c.URL())
	if kept, _ := os.ReadFile(path); len(kept) > 0 {
		joined, err := c.As(string(kept)).Seat(ctx, proxy, join, a.noteWait)
		if client.CodeOf(err) != wire.Unauthenticated {
			return joined, err
		}
		a.note("The manager no longer knows your guest, so you play as a new one.")
	}
	guest, err := c.Guest(ctx)
	if code := client.CodeOf(err); code == wire.Forbidden || code == wire.NotFound {
		return wire.Joined{}, fmt.Errorf("%s signs in no guests; give --token a player's, from `worldtree token --sub NAME`", c.URL())
	} else if err != nil {
		return wire.Joined{}, err
	}
	if err := keep(path, guest.Token); err != nil {
		a.note("Your guest cannot be kept, so next time you will be a new one: %v", err)
	}
	return c.As(guest.Token).Seat(ctx, proxy, join, a.noteWait)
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
	a.note("Waiting: %s.", those(label{why != "", why}, label{j.Detail != "", j.Detail}, label{j.Position > 0, place}))
}

// guestPath is where the guest of a manager is kept, or "" if the user has no cache folder.
func guestPath(url string) string {
	cache, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(cache, "worldtree", fmt.Sprintf("guest-%.8x", sha256.Sum256([]byte(url))))
}

// keep writes a token whole or not at all, for its owner's eyes only.
func keep(path, token string) error {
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
