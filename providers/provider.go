// Package providers is the contract between worldtree and whatever runs game servers.
// A provider deals in containers and knows nothing of players. Package providertest proves one.
package providers

import (
	"context"
	"errors"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// ErrNoCapacity from Start means that the provider is full or out of reach and that nothing
// was started. After any other error but ErrRefused the outcome is unknown, and the id is never used again.
var ErrNoCapacity = errors.New("no capacity")

// ErrRefused from Start means that nothing was started, and that waiting will not help:
// an operator must act, as when a permission is missing. The error says what to do.
var ErrRefused = errors.New("refused")

// ErrPassedOver from Start means that one server was given the assignment and did not take it, and that
// the next may well. The id is never used again, and a new one is tried with no back-off.
var ErrPassedOver = errors.New("passed over")

// ErrBadBuild from Start means that the build itself is at fault, as when its program is missing. Like ErrRefused,
// it counts towards giving up a new revision. Any other error is the provider's own fault, and does not count.
var ErrBadBuild = errors.New("bad build")

// Assignment is the four values that a game is given.
type Assignment = wire.Assignment

// Tags say what a container is started for, so that its provider can label what it prints.
type Tags struct {
	Proxy      string `json:"proxy,omitempty"`
	Collection string `json:"collection,omitempty"`
	// Instance is empty if the container may hold several.
	Instance string `json:"instance,omitempty"`
}

type tagsKey struct{}

// WithTags returns a context for Start that carries the tags.
func WithTags(ctx context.Context, t Tags) context.Context {
	return context.WithValue(ctx, tagsKey{}, t)
}

// TagsOf returns the tags in the context that Start was given, if it has any.
func TagsOf(ctx context.Context) Tags {
	t, _ := ctx.Value(tagsKey{}).(Tags)
	return t
}

// Container is a game server that a provider runs for this installation.
type Container struct {
	// ID is the id that Start was given.
	ID string
	// ProviderID is the provider's own name for it.
	ProviderID string
	// Host and Ports are where players reach it. Ports has the build's port names.
	Host  string
	Ports map[string]int
	// Mapped says that the game listens on the build's own port numbers, which Ports lead to.
	Mapped bool
	// LinkWithin, if it is not 0, is how soon the game must link, since it was running before it was claimed.
	LinkWithin time.Duration
	// Strained says that its machine is overloaded, so its instances get nobody new for now.
	Strained bool
	// Leaving says that it should make way, as an old revision does, for one that runs elsewhere.
	Leaving bool
	// Exit is empty while the container runs. A provider that knows how one ended
	// goes on listing it, with that account here, until Stop is called.
	Exit string
	// Lost says that Exit is its machine's doing, and so does not count against its build.
	Lost bool
}

// Provider runs containers. Its methods may be called concurrently, and by several replicas.
type Provider interface {
	// Fits reports whether the provider can run the build at all.
	Fits(Build) bool
	// Start runs a container. Only ErrNoCapacity and ErrRefused promise that nothing started.
	Start(ctx context.Context, id string, b Build, a Assignment) (Container, error)
	// Stop ends a container, by force after grace. It succeeds when the container is already gone.
	Stop(ctx context.Context, providerID string, grace time.Duration) error
	// List returns all of this installation's containers, also after a restart, or fails.
	// It includes every container whose Start has returned and whose Stop has not been called,
	// unless that container has ended.
	List(context.Context) ([]Container, error)
}

// Hint is something that a Watcher has noticed.
type Hint int

// The hints.
const (
	// Ended says that a container may have ended, or that its Strained or Leaving has changed.
	Ended Hint = iota
	// Capacity says that a Start that found no capacity may now succeed.
	Capacity
)

// Watcher is a provider that notices changes sooner than polling would. Hints may be lost.
type Watcher interface {
	// Watch calls hint, which does not block, until ctx ends.
	Watch(ctx context.Context, hint func(Hint))
}

// Preparer is a provider that keeps containers ready before they are asked for.
type Preparer interface {
	// Prepare is given every build that fits, at the revision that new containers use: at start,
	// when one changes, and now and then. It is quick when nothing has changed, and one build's
	// fault does not keep it from the others.
	Prepare(ctx context.Context, builds []Build) error
}

// Checker is a provider that can check its own set-up, without changing anything.
type Checker interface {
	// Check is given every build that fits.
	Check(ctx context.Context, builds []Build) []Finding
}

// Level is how much a Finding matters.
type Level string

// The levels.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Fault   Level = "fault"
)

// Finding is the outcome of one check. All but an OK one have a Remedy.
type Finding struct {
	Level   Level  `json:"level"`
	Subject string `json:"subject"`
	Detail  string `json:"detail"`
	Remedy  string `json:"remedy,omitempty"`
}

// Regional is a provider whose servers each have a region of their own. Its Start honours Build.Region.
type Regional interface {
	// Regions lists those that have room for one of the builds.
	Regions(ctx context.Context, builds []Build) ([]wire.Region, error)
}

// LogReader is a provider that keeps its containers' output.
type LogReader interface {
	// Log returns at most the last limit bytes, also for a while after the container has gone.
	// It returns fs.ErrNotExist if there is no log.
	Log(ctx context.Context, providerID string, limit int) ([]byte, error)
}

// Gauge is a provider that can say how much room it has.
type Gauge interface {
	// Room is given every build that fits. It changes nothing, and returns when ctx ends.
	Room(ctx context.Context, builds []Build) (Room, error)
}

// Room is what a Gauge knows. What it does not know is nil.
type Room struct {
	// Capacity is the most containers that it could run, with those that it does.
	Capacity *int
	// Spare counts the containers that are ready before they are asked for.
	Spare *int
}

// Tracker is a Watcher whose List costs more the more containers there are, and whose Watch keeps a copy of them.
type Tracker interface {
	Watcher
	// Tracked is for a caller that asks often, while Watch runs. It answers from the copy, so it may be late to
	// show a container or its end. But of those whose ProviderID is in known, it leaves out only what List would.
	Tracked(ctx context.Context, known []string) ([]Container, error)
}

// LogFollower is a provider whose containers' output can be read as it comes, for the console.
type LogFollower interface {
	// LogAfter returns the whole lines that follow an earlier answer's Next, or with 0 the last ones.
	// It does not wait. It returns fs.ErrNotExist if there is no log.
	LogAfter(ctx context.Context, providerID string, after int64) (wire.Output, error)
}
