package stores

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/worldtree/worldtree/internal/infra/localdb"
)

// MasterName is what the sentinels call their primary.
const MasterName = "worlds"

// Group is some real Redis servers, 7.0 or later, that work as one.
// With certificates they ask for TLS and a client certificate.
type Group struct {
	URL       string
	Nodes     []*Node
	Sentinels []*Node

	certs    *Certificates
	password string
}

// OwnServer starts a group of one for this test alone. certs may be nil.
func OwnServer(t testing.TB, certs *Certificates) *Group {
	t.Helper()
	return own(t, certs, func(g *Group) error {
		_, err := g.add("")
		g.URL = g.url("", g.Nodes, "/0", url.Values{})
		return err
	})
}

// OwnCluster starts a Redis Cluster for this test alone: three masters, and a replica of the first. certs may be nil.
func OwnCluster(t testing.TB, certs *Certificates) *Group {
	t.Helper()
	return own(t, certs, (*Group).startCluster)
}

// OwnSentinels starts a primary, a replica and three sentinels for this test alone. certs may be nil.
func OwnSentinels(t testing.TB, certs *Certificates) *Group {
	t.Helper()
	return own(t, certs, (*Group).startSentinels)
}

func newGroup(certs *Certificates) *Group {
	return &Group{certs: certs, password: "p@/" + rand.Text()} // it needs encoding in a URL
}

func own(t testing.TB, certs *Certificates, start func(*Group) error) *Group {
	t.Helper()
	needRedisProgram(t)
	g := newGroup(certs)
	t.Cleanup(func() {
		for _, n := range append(g.Sentinels, g.Nodes...) {
			_ = n.Signal(os.Kill) // it may be paused, or gone
		}
	})
	if err := start(g); err != nil {
		t.Fatalf("start Redis: %v", err)
	}
	return g
}

func (g *Group) add(config string) (*Node, error) {
	n, err := startNode(localdb.RedisOptions{Password: g.password, Config: config}, g.certs)
	if err == nil {
		g.Nodes = append(g.Nodes, n)
	}
	return n, err
}

func (g *Group) url(kind string, nodes []*Node, path string, query url.Values) string {
	scheme := "redis"
	if g.certs != nil {
		scheme = "rediss"
		query["tls_ca"] = []string{g.certs.CA}
		query["tls_cert"], query["tls_key"] = []string{g.certs.Cert}, []string{g.certs.Key}
	}
	var hosts []string
	for _, n := range nodes {
		hosts = append(hosts, n.Address())
	}
	u := url.URL{
		Scheme: scheme + kind, User: url.UserPassword("", g.password),
		Host: strings.Join(hosts, ","), Path: path, RawQuery: query.Encode(),
	}
	return u.String()
}

func (g *Group) startCluster() error {
	const masters, slots = 3, 16384
	for i := range masters + 1 {
		bus := localdb.SparePort()
		n, err := g.add(fmt.Sprintf("cluster-enabled yes\ncluster-port %d\ncluster-require-full-coverage no\n", bus))
		if err != nil {
			return err
		}
		if i < masters {
			err = errors.Join(
				n.Await("OK", "CLUSTER", "SET-CONFIG-EPOCH", i+1),
				n.Await("OK", "CLUSTER", "ADDSLOTSRANGE", i*slots/masters, (i+1)*slots/masters-1),
			)
		}
		for _, older := range g.Nodes[:i] {
			err = errors.Join(err, older.Await("OK", "CLUSTER", "MEET", "127.0.0.1", n.ClientPort, bus))
		}
		if err != nil {
			return err
		}
	}
	first, err := g.Nodes[0].Do("CLUSTER", "MYID")
	err = errors.Join(err, g.Nodes[masters].Await("OK", "CLUSTER", "REPLICATE", first))
	for _, n := range g.Nodes {
		if err == nil {
			err = errors.Join(
				n.Await("cluster_slots_ok:"+strconv.Itoa(slots), "CLUSTER", "INFO"),
				n.Await("cluster_state:ok", "CLUSTER", "INFO"),
			)
		}
	}
	g.URL = g.url("+cluster", g.Nodes[:masters], "", url.Values{})
	return errors.Join(err, g.Nodes[masters].Await("master_link_status:up", "INFO", "replication"))
}

func (g *Group) startSentinels() error {
	primary, err := g.add("")
	if err != nil {
		return err
	}
	replica, err := g.add(fmt.Sprintf("replicaof 127.0.0.1 %d\n", primary.ClientPort))
	if err != nil {
		return err
	}
	if err := replica.Await("master_link_status:up", "INFO", "replication"); err != nil {
		return err
	}
	password := rand.Text()
	config := fmt.Sprintf("sentinel monitor %[1]s 127.0.0.1 %[2]d 2\nsentinel auth-pass %[1]s %[3]s\n"+
		"sentinel failover-timeout %[1]s 4000\n", MasterName, primary.ClientPort, g.password)
	for range 3 {
		n, err := startNode(localdb.RedisOptions{Password: password, Config: config, Sentinel: true}, g.certs)
		if err != nil {
			return err
		}
		g.Sentinels = append(g.Sentinels, n)
	}
	for _, n := range g.Sentinels {
		err = errors.Join(err, n.Await("master-link-status\nok", "SENTINEL", "REPLICAS", MasterName),
			n.Await("num-other-sentinels\n2", "SENTINEL", "MASTER", MasterName))
	}
	g.URL = g.url("+sentinel", g.Sentinels, "/"+MasterName, url.Values{"sentinel_password": {password}})
	return err
}

// FailOver kills the sentinels' first primary, and returns when all of them name its replica.
func (g *Group) FailOver() error {
	err := g.Nodes[0].Signal(os.Kill)
	// Until now the sentinels had long timeouts, so that a busy machine caused no failover.
	for _, n := range g.Sentinels {
		err = errors.Join(err, n.Await("OK", "SENTINEL", "SET", MasterName, "down-after-milliseconds", 1500))
	}
	for _, n := range g.Sentinels {
		if err == nil {
			err = n.Await(strconv.Itoa(g.Nodes[1].ClientPort), "SENTINEL", "GET-MASTER-ADDR-BY-NAME", MasterName)
		}
	}
	return err
}
