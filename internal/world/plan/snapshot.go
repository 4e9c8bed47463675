// Package plan decides what a proxy needs next. It does no I/O and reads no clock:
// the same snapshot always gives the same plan.
package plan

import (
	"time"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Snapshot is all that is known of one proxy at one time.
type Snapshot struct {
	Now time.Time
	// HealthySince is since when this manager and both stores have been up. No game is blamed for the time before.
	HealthySince time.Time
	LinkTimeout  time.Duration
	// Closing is set while the whole installation is shutting down.
	Closing bool

	Proxy      Proxy
	Profile    world.Profile
	Build      Build
	Collection *Collection
	// Instances are the live ones, by zone and shard.
	Instances  []Instance
	Containers map[string]Container
	// Queues are by zone. Those who wait for room under the proxy's cap are under Everywhere.
	Queues map[string]Queue
	// Expiry is when the next held seat or place runs out, or zero.
	Expiry  time.Time
	Backoff map[string]Backoff
	// Quits are those of the last QuitWindow.
	Quits []Quit
}

// Quit is an area's instance whose game said `done` unasked, without ever having had a player.
type Quit struct {
	Zone                        string
	StartedAt, ReadyAt, EndedAt time.Time
}

// Everywhere stands for the whole proxy where a zone's name is expected.
const Everywhere = "*"

// Proxy is the proxy's own settings.
type Proxy struct {
	AlwaysOn, Closed, Ended                 bool
	EndsWithCollection, EndsWithAnyInstance bool
}

// Build is the revision that new containers use.
type Build struct {
	// ID changes whenever new containers would start differently, or an admin asks for another try.
	ID string
	// OnTrial says that it has never been ready, and that an earlier revision has.
	OnTrial bool
	// Deadline is when the instances of other revisions are drained, or zero.
	Deadline time.Time
	// Slots is how many instances a container holds.
	Slots int
}

// Collection is the live collection.
type Collection struct {
	State     wire.State
	IdleSince time.Time
	// LostInstance says that an instance that was once ready has stopped or failed.
	LostInstance bool
	// Done says that the last instance to end was an area whose game said `done`.
	Done bool
}

// Instance is a live instance.
type Instance struct {
	ID, ContainerID string
	Zone            string
	Shard           int
	State           wire.State
	MaxPlayers      int
	SoftCap         int
	Claim           string
	Members         []string
	Reason          string
	// Retired is set once a newer revision takes the new players.
	Retired bool
	// SharesContainer says that it starts by `assign`, in a container that another instance began.
	SharesContainer bool
	Slot            int
	CreatedAt       time.Time

	Linked                               bool
	SeenAt, ReadyAt, DrainAt, DrainUntil time.Time

	// TransferUntil is until when an upload or download that makes progress puts off its deadline.
	TransferUntil time.Time
	// DelayedAt is when a manager last kept its game waiting.
	// Like the time before HealthySince, that is not held against it.
	DelayedAt time.Time
	// Crash is the reason of a `done` that reported one.
	Crash string

	// Players counts open visits, and the players without tickets.
	Players int
	// Seats is nil if Redis knows nothing of the instance, which does not mean that it is empty.
	Seats *Seats
}

// Seats is an instance's taken and held seats.
type Seats struct {
	Used              int
	Offered, Joinable bool
	VacantSince       time.Time
}

// Container is one that has not gone, or that a live instance names.
type Container struct {
	State wire.State
	// Placed says that a provider has taken it.
	Placed bool
	Reason string
	// Stale says that it is not of the serving revision, and Leaving that it should run on another machine.
	Stale, Leaving bool
	// NoNewInstances says that it takes no further instance: one has failed in it, or its machine is overloaded.
	NoNewInstances bool
	// PassedOver says that one server did not take it, which is no reason to back off.
	PassedOver bool
	// ProviderFault says that its provider could not start it or lost it, which says nothing of its build.
	ProviderFault bool
	// KeepsFolder says that its build has wrap.folder.
	KeepsFolder bool
	// LinkBy is when a server that was running before it was claimed must have linked, or zero.
	LinkBy time.Time
	// RetryAt is set while no provider has had room for it.
	AttemptAt, RetryAt, StoppingAt, EndedAt time.Time
}

// Queue is who waits for a zone. Groups lists the first entries; the other players are counted as lone ones.
type Queue struct {
	Players int     `json:"players"`
	Groups  []Group `json:"groups"`
}

// Group is one entry of a queue. For a dungeon it has a claim and members.
type Group struct {
	Size    int      `json:"size"`
	Claim   string   `json:"claim"`
	Members []string `json:"members"`
}

// Backoff is a zone's recent failures.
type Backoff struct {
	Failures int       `json:"failures"`
	FailedAt time.Time `json:"failed_at"`
	RetryAt  time.Time `json:"retry_at"`
	// Build is the ID of the one that failed.
	Build string `json:"build,omitempty"`
	// StartFailure says how the last one failed, if it was never ready.
	StartFailure string `json:"start_failure,omitempty"`
}

// Plan is what to do. The next pass sees the result, so each rule takes only its next step.
type Plan struct {
	// Open asks for a new collection, which the instances in Start then belong to.
	Open  bool
	Start []Start
	// Retry names containers to offer to the providers again.
	Retry []string
	Drain []Drain
	End   []End
	// Retire names instances that are to get nobody new.
	Retire []string
	Blame  *Blame
	// Release names containers to stop, and Forget those to count as gone without a provider's word.
	Release, Forget []string
	Stop            *Stop
	Archive         bool
	EndProxy        bool

	// IdleSince, Backoff and Reasons replace what was recorded.
	IdleSince time.Time
	Backoff   map[string]Backoff
	Reasons   map[string]Reason
	// Next is when to look again if nothing happens. It is zero once the proxy sleeps and costs nothing.
	Next time.Time
}

// Blame counts failed starts against the serving revision.
type Blame struct {
	Failures int
	Reason   string
}

// Start is an instance to start.
type Start struct {
	Zone    world.Zone
	Shard   int
	Claim   string
	Members []string
	// Host is the container to start it in. With none, slot 0 begins a new container, which the next slots share.
	Host string
	Slot int
}

// Drain asks an instance to save and finish. With IfIdle it applies only if the instance is still empty.
type Drain struct {
	ID, Reason string
	IfIdle     bool
}

// End makes an instance stopped or failed.
type End struct {
	ID     string
	State  wire.State
	Reason string
	// Unsaved says why its last save was not made, if the planner can tell that it was not.
	Unsaved string
	// IfNoTransfer makes it apply only if TransferUntil has not moved.
	IfNoTransfer bool
}

// Stop begins to stop the collection. With IfIdle it applies only if it is still empty.
type Stop struct {
	Reason string
	IfIdle bool
}

// Reason is why players wait, where that is more than `starting` or `full`.
// Detail never holds a game's or provider's words.
type Reason struct {
	Reason string `json:"reason"`
	Detail string `json:"detail,omitempty"`
}
