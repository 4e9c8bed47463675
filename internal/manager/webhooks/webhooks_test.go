package webhooks_test

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/infra/bus"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/manager/webhooks"
	"github.com/worldtree/worldtree/internal/testkit/stores"
	"github.com/worldtree/worldtree/internal/testkit/worldtest"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Two secrets, as during a rotation. Every request must verify under each.
var secrets = []string{"whsec_" + strings.Repeat("hunter2A", 4), "whsec_" + strings.Repeat("hunter2B", 6)}

func TestMain(m *testing.M) {
	_ = os.Setenv("HOOK_SECRET", strings.Join(secrets, ", "))
	stores.Main(m)
}

const worlds = `
builds: [{name: game, command: [game], ports: {game: 7777/tcp}, url: "ws://{host}:{port.game}"}]
profiles: [{name: plain, build: game, zones: [{name: main, map: Meadow, max_players: 9}]}]
proxies: [{code: home, name: Home, profile: plain}]`

// hang, as a receiver's status, has it never answer.
const hang = -1

type receiver struct {
	hook   config.Webhook
	status atomic.Int32
	mu     sync.Mutex
	events []wire.Webhook
}

func newReceiver(t *testing.T, status int32, events ...string) *receiver {
	r := &receiver{}
	r.status.Store(status)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil { // its replica is stopping
			return
		}
		for _, secret := range secrets {
			verifier, err := standard.NewWebhook(secret)
			assert.NoError(t, err)
			assert.NoError(t, verifier.Verify(body, request.Header))
		}
		var e wire.Webhook
		assert.NoError(t, json.Unmarshal(body, &e))
		assert.Equal(t, e.ID, request.Header.Get("webhook-id"))
		assert.Equal(t, "/hunter2?hunter2", request.RequestURI, "a redirect was followed")
		_, password, _ := request.BasicAuth()
		assert.Equal(t, "hunter2", password)
		status := int(r.status.Load())
		r.mu.Lock()
		r.events = append(r.events, e)
		r.mu.Unlock()
		if status == hang {
			<-request.Context().Done()
			return
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	r.hook = config.Webhook{URL: strings.Replace(server.URL, "//", "//ada:hunter2@", 1) + "/hunter2?hunter2", SecretEnv: "HOOK_SECRET", Events: events}
	return r
}

// got returns the requests so far, by sequence.
func (r *receiver) got() []wire.Webhook {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(slices.Values(r.events), func(a, b wire.Webhook) int { return cmp.Compare(a.Sequence, b.Sequence) })
}

func (r *receiver) types(prefix string) (types []string) {
	for _, e := range r.got() {
		if state, ok := strings.CutPrefix(e.Type, prefix); ok {
			types = append(types, state)
		}
	}
	return types
}

type site struct {
	*worldtest.World
	config *config.Config
}

func newSite(t *testing.T, receivers ...*receiver) (s site) {
	t.Parallel()
	s.World = worldtest.New(t, worlds, worldtest.Auto(), worldtest.Config(func(c *config.Config) {
		s.config = c
		for _, r := range receivers {
			c.Webhooks = append(c.Webhooks, r.hook)
		}
	}))
	t.Cleanup(func() { assert.NotContains(t, s.Log(), "hunter2") })
	return s
}

func (s site) backlog() int { return s.Count("SELECT count(*) FROM webhook_events") }

// until waits for a condition, with hints that spare the senders their poll.
func (s site) until(what string, condition func() bool) {
	s.Eventually(what, func() bool {
		s.Server.Backend.Bus.Local(bus.Hint{Kind: bus.Collection})
		return condition()
	})
}

func (s site) delivered() { s.until("the deliveries", func() bool { return s.backlog() == 0 }) }

func TestALifeIsToldOnceAndSigned(t *testing.T) {
	all, some := newReceiver(t, 204), newReceiver(t, 200, "collection.*", "instance.failed")
	s := newSite(t, all, some)
	s.AddReplica()
	seat := s.Seat("ada", "home")
	s.AwaitProxy("home", wire.Running)
	_, err := s.Admin().Archive(t.Context(), seat.CollectionID, wire.Stop{Reason: "enough"}, 0)
	require.NoError(t, err)
	s.AwaitProxy("home", wire.Sleeping)
	s.Eventually("the deliveries", func() bool { return s.backlog() == 0 })

	require.Equal(t, []string{"starting", "running", "stopping", "archived"}, all.types("collection."))
	require.Equal(t, []string{"starting", "ready", "draining", "stopped"}, all.types("instance."))
	require.Equal(t, []string{"collection.starting", "collection.running", "collection.stopping", "collection.archived"}, some.types(""))
	events, instance := all.got(), s.AwaitInstance(seat.InstanceID, wire.Stopped)
	ready := events[slices.IndexFunc(events, func(e wire.Webhook) bool { return e.Type == "instance.ready" })]
	require.Equal(t, wire.WebhookData{
		ProxyID: instance.ProxyID, ProxyCode: "home", CollectionID: seat.CollectionID, State: wire.Ready, InstanceID: instance.ID,
		ContainerID: instance.ContainerID, Channel: "main:alpha", Zone: "main", Kind: "area", Map: "Meadow", Connection: instance.Connection,
	}, ready.Data)
	require.Equal(t, s.Server.Backend.Installation.ID, ready.Installation)
	require.WithinDuration(t, *instance.ReadyAt, ready.Timestamp, worldtest.Timeout)
	require.Equal(t, "enough", events[len(events)-1].Data.Reason)

	s.Game(s.Seat("ada", "home").InstanceID).Kill()
	s.until("the failure to be told", func() bool { return slices.Contains(some.types("instance."), "failed") })
}

func TestAnEndSaysWhetherItIsSaved(t *testing.T) {
	r := newReceiver(t, 204, "collection.archived", "instance.stopped")
	s := newSite(t, r)
	for n, done := range []wire.Done{{Failed: true, Reason: "disk full"}, {}} {
		done.Type = "done"
		s.Game(s.Seat("ada", "home").InstanceID).Send(done)
		s.until("both ends to be told", func() bool { return len(r.got()) == 2*(n+1) })
		for _, e := range r.got()[2*n:] {
			require.Equal(t, new(!done.Failed), e.Data.Saved, e.Type)
			require.Equal(t, done.Reason, e.Data.UnsavedReason, e.Type)
		}
	}
}

func TestRetriesBackOffAndGiveUp(t *testing.T) {
	r := newReceiver(t, http.StatusTemporaryRedirect, "instance.ready")
	s := newSite(t, r)
	s.Enter("ada", "home")
	// A failure is on record once the event is due at some other time than its lease's end.
	var due time.Time
	awaitFailure := func(tries int, wait time.Duration) {
		s.until("a failure", func() bool { return len(r.got()) == tries })
		s.Eventually("a back-off of "+wait.String(), func() bool {
			require.NoError(t, s.DB.QueryRow(t.Context(), "SELECT due_at FROM webhook_events").Scan(&due))
			left := due.Sub(s.Clock.Now())
			return left <= wait && left > wait/2
		})
	}
	s.until("the first try", func() bool { return strings.Contains(s.Log(), "it answered 307, and redirects are not followed") })
	s.Stop()
	_, err := s.DB.Exec(t.Context(), "UPDATE webhook_events SET tries = 6, due_at = 'epoch'")
	require.NoError(t, err)
	before := len(r.got())
	s.Start()
	for i, wait := range []time.Duration{320 * time.Second, 640 * time.Second, 15 * time.Minute} {
		awaitFailure(before+i+1, wait)
		s.Clock.Advance(due.Sub(s.Clock.Now()))
	}
	awaitFailure(before+4, 15*time.Minute)
	require.NotContains(t, s.Log(), "gave up")

	s.Clock.Advance(72 * time.Hour)
	s.delivered()
	require.Contains(t, s.Log(), "gave up on a webhook's event")
	for _, repeat := range r.got() {
		require.Equal(t, r.got()[0], repeat)
	}
}

func TestAHungReceiverHoldsUpNothingAndLosesNothing(t *testing.T) {
	hung, sound := newReceiver(t, hang), newReceiver(t, 200)
	s := newSite(t, hung, sound)
	s.Enter("ada", "home")
	s.until("both to be called", func() bool { return len(sound.got()) == 4 && len(hung.got()) > 0 })
	s.Stop()
	hung.status.Store(200)
	s.Clock.Advance(time.Minute)
	s.Start()
	s.delivered()
	require.ElementsMatch(t, sound.types("")[:4], slices.Compact(hung.types(""))[:4])
}

func TestAnEventOutlivesTheReplicasThatMadeAndTookIt(t *testing.T) {
	r := newReceiver(t, 200, "collection.stopping")
	s := newSite(t, r)
	s.Seat("ada", "home")
	s.Stop()
	const stop = "UPDATE game_server_collections SET state = 'stopping'"
	_, err := s.DB.Exec(t.Context(), "BEGIN; "+stop+"; ROLLBACK")
	require.NoError(t, err)
	require.Zero(t, s.backlog())
	_, err = s.DB.Exec(t.Context(), stop)
	require.NoError(t, err)
	now := s.Clock.Now()
	taken, err := db.New(s.DB).WebhookEventsClaim(t.Context(), db.WebhookEventsClaimParams{Webhook: r.hook.Label(), Now: now, LeasedUntil: now.Add(time.Hour), Most: 9})
	require.NoError(t, err)
	require.Len(t, taken, 1)

	s.Start()
	s.AwaitProxy("home", wire.Sleeping)
	require.Empty(t, r.got(), "it is still leased")
	s.Clock.Advance(time.Hour)
	s.delivered()
	require.Len(t, r.got(), 1)
	require.Equal(t, taken[0].ID, r.got()[0].ID)
}

func TestABacklogIsBoundedAndGoesWithItsWebhook(t *testing.T) {
	r := newReceiver(t, 500)
	s := newSite(t, r)
	_, err := s.DB.Exec(t.Context(), `INSERT INTO webhook_events (webhook, type, data, due_at)
		SELECT $1, 'instance.ready', '{}', now() + interval '1 year' FROM generate_series(1, 100007)`, r.hook.Label())
	require.NoError(t, err)
	passUntil := func(step time.Duration, condition func() bool) {
		s.Eventually("a tidying", func() bool { s.Clock.Advance(step); return condition() })
	}
	passUntil(time.Minute, func() bool { return strings.Contains(s.Log(), "backlog is full") })
	require.Equal(t, 100_000, s.backlog())
	require.Equal(t, 8, s.Count("SELECT min(sequence) FROM webhook_events"))

	s.Stop()
	s.config.Webhooks = nil
	s.Start()
	passUntil(time.Hour, func() bool { return strings.Contains(s.Log(), "a webhook that was removed") && s.backlog() == 0 })
	s.Seat("ada", "home")
	require.Zero(t, s.backlog())
}

func TestARestoreReplaysNothingAndACopyIsSilent(t *testing.T) {
	original, own := newReceiver(t, 500), newReceiver(t, 200)
	s := newSite(t, original)
	restore := func(apart bool) {
		s.Stop()
		restored, err := postgres.OpenRestored(t.Context(), s.DB.Config().ConnString())
		require.NoError(t, err)
		defer restored.Close()
		_, err = restored.Repair(t.Context(), apart)
		require.NoError(t, err)
		require.Zero(t, s.backlog())
	}
	first := s.Seat("ada", "home")
	require.NotZero(t, s.backlog())
	restore(false)
	last := int64(s.Count("SELECT last_value FROM webhook_events_sequence_seq"))
	original.status.Store(200)
	s.Start()
	s.AwaitProxy("home", wire.Sleeping)
	s.delivered()
	since := slices.DeleteFunc(original.got(), func(e wire.Webhook) bool { return e.Sequence <= last })
	require.Len(t, since, 1)
	require.Equal(t, "collection.archived", since[0].Type)
	require.Equal(t, first.CollectionID, since[0].Data.CollectionID)
	require.Contains(t, since[0].Data.Reason, "restored from a backup")

	before := len(original.got())
	restore(true)
	s.config.Webhooks[0].Name = "renamed"
	s.config.Webhooks = append(s.config.Webhooks, own.hook)
	s.Start()
	s.Seat("ada", "home")
	s.delivered()
	require.NotEmpty(t, own.got())
	require.Len(t, original.got(), before)
	require.Contains(t, s.Log(), "this installation is a copy")
}

func TestBadSecrets(t *testing.T) {
	for secret, want := range map[string]string{"": "is not set", "whsec_hunter2A": "is not whsec_", secrets[0] + ",hunter2!": "is not whsec_"} {
		t.Setenv("BAD_SECRET", secret)
		_, err := webhooks.Secrets(config.Webhook{Name: "ops", SecretEnv: "BAD_SECRET"})
		require.ErrorContains(t, err, "BAD_SECRET, the secret of the webhook ops, "+want)
		require.NotContains(t, err.Error(), "hunter2")
	}
}
