//go:build unix

package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/worldtree/worldtree/chaos/game"
	"github.com/worldtree/worldtree/chaos/record"
	"github.com/worldtree/worldtree/chaos/relay"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/infra/clock"
	"github.com/worldtree/worldtree/internal/infra/localdb"
	"github.com/worldtree/worldtree/internal/testkit/child"
	"github.com/worldtree/worldtree/internal/testkit/s3server"
	"github.com/worldtree/worldtree/sdk/go/client"
)

// rig is the installation: the stores, three replicas behind a balancer, two hosts, two gateways,
// and servers that register themselves.
type rig struct {
	child.Cleanups
	options
	// self is the path of this program, which is also the games.
	dir, self, secret string
	log               *record.Log
	tokens            *auth.Tokens

	// ids has the id of each declared proxy, by its code.
	ids map[string]string
	// items is what countItems last recorded.
	items atomic.Value

	// postgres is the writer, which a failover replaces. databaseURL is the first one's.
	postgres                 *localdb.Postgres
	postgresDir, databaseURL string
	redis                    *localdb.Redis
	replicas                 [3]*replica
	servers                  [8]*server
	gateways                 [len(gatewayHosts)]gatewayMachine
	// front leads to the balancer, for bots and games, and hosts does for the hosts and gateways.
	front, hosts *relay.Relay
	firewall     firewall
	bucket       bucket
	// admin and db reach the balancer and PostgreSQL past the networks that faults break. db goes through writer.
	admin  *client.Client
	db     *pgxpool.Pool
	writer *relay.Relay

	// A fault holds the lock of what it breaks.
	postgresInUse, redisInUse, replicasInUse sync.Mutex
}

// replica is one `worldtree serve`, with a network of its own to each store.
type replica struct {
	*child.Child
	name, address   string
	postgres, redis *relay.Relay
	// current is Child, for those who do not hold replicasInUse.
	current atomic.Pointer[child.Child]
}

func (r *rig) records() string { return filepath.Join(r.dir, "record") }

func (r *rig) open(ctx context.Context) (err error) {
	r.secret = rand.Text() + rand.Text()
	if r.tokens, err = auth.New(r.secret); err != nil {
		return err
	}
	if err := os.Mkdir(r.records(), 0o700); err != nil {
		return err
	}
	if r.log, err = record.Open(r.records(), "run"); err != nil {
		return err
	}
	r.Later(func() error {
		for _, card := range game.Running(r.records()) {
			_ = syscall.Kill(linkHolder(card), syscall.SIGKILL) // these fail only if it has ended
			_ = syscall.Kill(card.PID, syscall.SIGKILL)
		}
		return nil
	})
	steps := []func(context.Context) error{
		r.openStores, r.openBucket, r.openReplicas, r.apply, r.openHosts, r.openServers, r.openGateways,
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) openStores(ctx context.Context) (err error) {
	if localdb.RedisProgram() == "" {
		return errors.New("a chaos run needs a real Redis; install redis-server or valkey-server")
	}
	r.postgresDir = filepath.Join(r.dir, "postgres")
	if r.postgres, err = localdb.StartPostgres(ctx, localdb.PostgresOptions{Dir: r.postgresDir}); err != nil {
		return err
	}
	r.Later(func() error { return r.postgres.Stop() })
	r.databaseURL = r.postgres.URL()
	if r.writer, err = r.relay(hostOf(r.databaseURL)); err != nil {
		return err
	}
	if r.redis, err = localdb.StartRedis(ctx, filepath.Join(r.dir, "redis")); err != nil {
		return err
	}
	r.Later(r.redis.Stop)
	if r.db, err = pgxpool.New(ctx, through(r.writer, r.databaseURL)); err == nil {
		r.Later(func() error { r.db.Close(); return nil })
	}
	return err
}

func (r *rig) openReplicas(ctx context.Context) (err error) {
	var addresses []string
	for n := range r.replicas {
		p := &replica{name: fmt.Sprint("replica-", n+1)}
		if p.address, err = freeAddress(); err != nil {
			return err
		}
		if p.postgres, err = r.relay(hostOf(r.databaseURL)); err != nil {
			return err
		}
		if p.redis, err = r.relay(hostOf(r.redis.URL())); err != nil {
			return err
		}
		r.replicas[n], addresses = p, append(addresses, p.address)
		r.Later(func() error {
			if p.Child != nil {
				p.Kill()
			}
			return nil
		})
	}
	b, err := balance(addresses, &r.firewall)
	if err != nil {
		return err
	}
	r.Later(b.Close)
	r.admin = client.New("http://"+b.address, r.token(auth.Admin, "chaos"))
	if r.front, err = r.relay(b.address); err != nil {
		return err
	}
	if r.hosts, err = r.relay(b.address); err != nil {
		return err
	}
	if err := r.start(ctx, cmp.Or(r.old, r.binary), r.replicas[:]...); err != nil {
		return err
	}
	return r.replicas[0].Await(ctx, r.admin.Ready)
}

// start runs replicas, all at once, and waits until they are ready.
func (r *rig) start(ctx context.Context, binary string, replicas ...*replica) (err error) {
	for _, p := range replicas {
		config, text := filepath.Join(r.dir, p.name+".yaml"), fmt.Sprintf(settings, linkTimeout)
		if binary == r.binary {
			text += newerSettings
		}
		if r.bucket.url != "" && p != r.replicas[0] { // that one keeps chunks in PostgreSQL, so that both are tried
			text += fmt.Sprintf("saves: {store: %q}\n", r.bucket.url)
		}
		if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
			return err
		}
		env := []string{
			"WORLDTREE_DATABASE_URL=" + through(p.postgres, r.databaseURL),
			"WORLDTREE_REDIS_URL=" + through(p.redis, r.redis.URL()),
			"WORLDTREE_SECRET=" + r.secret, "WORLDTREE_URL=http://" + r.front.Addr().String(),
		}
		p.Child, err = child.Start(filepath.Join(r.dir, p.name+".log"), append(env, s3server.Env...),
			binary, "serve", "--listen", p.address, "--config", config)
		if err != nil {
			return err
		}
		p.current.Store(p.Child)
	}
	for _, p := range replicas {
		err = errors.Join(err, p.Await(ctx, client.New("http://"+p.address, "").Ready))
	}
	return err
}

// restart is start as a supervisor does it: a replica that finds a store unreachable exits, and is run again.
func (r *rig) restart(ctx context.Context, p *replica) (err error) {
	for range 100 {
		err = r.start(ctx, r.binary, p)
		if err == nil || p.Child == nil || !p.Ended() || clock.Sleep(ctx, 200*time.Millisecond) != nil {
			break
		}
	}
	return err
}

func (r *rig) openHosts(ctx context.Context) error {
	for n, ports := range []string{"18500-18749", "18750-18999"} {
		name := fmt.Sprint("host-", n+1)
		env := []string{
			"WORLDTREE_URL=http://" + r.hosts.Addr().String(), "WORLDTREE_TOKEN=" + r.token(auth.Host, name),
		}
		host, err := child.Start(filepath.Join(r.dir, name+".log"), env, cmp.Or(r.old, r.binary),
			"host", "--dir", filepath.Join(r.dir, name), "--address", "127.0.0.1", "--ports", ports,
			"--max-cpu", "1", "--max-memory", "1")
		if err != nil {
			return err
		}
		r.Later(host.Stop)
		listed := func(ctx context.Context) error { _, err := r.admin.Host(ctx, name); return err }
		if err := host.Await(ctx, listed); err != nil {
			return err
		}
	}
	return nil
}

// background runs work until the rig is closed.
func (r *rig) background(ctx context.Context, work func(context.Context)) {
	ctx, cancel := context.WithCancel(ctx)
	var working sync.WaitGroup
	r.Later(func() error { cancel(); working.Wait(); return nil })
	working.Go(func() { work(ctx) })
}

func (r *rig) token(role auth.Role, sub string) string {
	token, err := r.tokens.Mint(role, sub, 24*time.Hour)
	if err != nil {
		panic(err) // the roles and names are ours
	}
	return token
}

func (r *rig) relay(target string) (*relay.Relay, error) {
	w, err := relay.To(target)
	if err == nil {
		r.Later(w.Close)
	}
	return w, err
}

// networks lists every connection that can go wrong.
func (r *rig) networks() []*relay.Relay {
	all := []*relay.Relay{r.front, r.hosts}
	for _, p := range r.replicas {
		all = append(all, p.postgres, p.redis)
	}
	return all
}

func hostOf(storeURL string) string {
	u, _ := url.Parse(storeURL) // made by localdb
	return u.Host
}

func through(w *relay.Relay, storeURL string) string {
	u, _ := url.Parse(storeURL)
	u.Host = w.Addr().String()
	return u.String()
}
