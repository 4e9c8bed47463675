package redis

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

const (
	kindCluster  = "cluster"
	kindSentinel = "sentinel"
)

var examples = map[string]string{
	"":           "redis://:password@host:6379/0",
	kindCluster:  "redis+cluster://:password@node1:6379,node2:6379",
	kindSentinel: "redis+sentinel://:password@sentinel1:26379,sentinel2:26379/master-name",
}

// sharedOptions are those of go-redis's options that a cluster's or a sentinel's URL may carry.
var sharedOptions = []string{"client_name", "pool_size", "protocol", "read_timeout", "skip_verify", "write_timeout"}

// target is what a URL says.
type target struct {
	kind    string
	hosts   []string
	options *goredis.Options

	master, sentinelUsername, sentinelPassword string
}

func badURL(cause, remedy string) error {
	return &Fault{Cause: "WORLDTREE_REDIS_URL " + cause, Remedy: remedy}
}

// parse never passes on a parser's own words, which may quote the password.
func parse(text string) (*target, error) {
	scheme, rest, found := strings.Cut(text, "://")
	if !found {
		scheme, rest, _ = strings.Cut(text, ":") // unix:/path
	}
	scheme, kind, _ := strings.Cut(strings.ToLower(scheme), "+")
	example, known := examples[kind]
	if !known || kind != "" && scheme != "redis" && scheme != "rediss" {
		return nil, badURL("is not a Redis URL",
			"begin it with redis://, redis+cluster:// or redis+sentinel://, or with rediss in place of redis for TLS")
	}
	malformed := badURL("is not a Redis URL",
		"set it like "+example+", with special characters in the password percent-encoded")

	// net/url knows nothing of a list of hosts, so it is shown the first alone.
	end := strings.IndexAny(rest+"/", "/?#")
	start := strings.LastIndex(rest[:end], "@") + 1
	t := &target{kind: kind, hosts: strings.Split(rest[start:end], ",")}
	if kind != "" {
		text = scheme + "://" + rest[:start] + t.hosts[0] + rest[end:]
	} else if len(t.hosts) > 1 && !strings.Contains(rest[end:], "@") {
		return nil, badURL("lists several hosts", "begin it with redis+cluster:// or redis+sentinel://")
	}
	u, err := url.Parse(text)
	if err != nil || strings.Contains(u.Fragment, "@") {
		return nil, malformed
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, malformed
	}
	take := func(name string) string {
		defer query.Del(name)
		return query.Get(name)
	}
	files := tlsOptions{take("tls_ca"), take("tls_cert"), take("tls_key"), take("tls_server_name")}
	switch path := strings.Trim(u.Path, "/"); kind {
	case kindCluster:
		if strings.Contains(path, "@") || !t.completeHosts("6379") {
			return nil, malformed
		}
		if path != "" && path != "0" {
			return nil, badURL("names a database, and a cluster has only one", "end it after the hosts")
		}
	case kindSentinel:
		if strings.Contains(path, "@") || !t.completeHosts("26379") {
			return nil, malformed
		}
		if t.master, path, _ = strings.Cut(path, "/"); t.master == "" {
			return nil, badURL("does not name the master that the sentinels watch", "set it like "+example)
		}
		u.Path, t.sentinelUsername, t.sentinelPassword = "/"+path, take("sentinel_username"), take("sentinel_password")
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if takes(kind, name, query[name]) {
			continue
		}
		// What looks like an option may be the end of a password.
		if strings.Contains(rest[end:], "@") || strings.Contains(rest[end:], "sentinel_password=") {
			name = "one of its options"
		}
		return nil, badURL("cannot have "+name+" as it stands",
			"check the name and the value against docs/operations/stores.md, and percent-encode passwords")
	}
	u.RawQuery = query.Encode()
	if t.options, err = goredis.ParseURL(u.String()); err != nil {
		return nil, malformed
	}
	t.options.Protocol = cmp.Or(t.options.Protocol, 2) // with 3, go-redis looks for pushed messages around each reply
	if t.options.TLSConfig != nil && kind != "" {
		t.options.TLSConfig.ServerName = "" // each server is checked against its own address
	}
	return t, files.apply(t.options.TLSConfig)
}

func takes(kind, name string, values []string) bool {
	_, err := goredis.ParseURL("rediss://host?" + url.Values{name: values}.Encode())
	return err == nil && (kind == "" || slices.Contains(sharedOptions, name))
}

// completeHosts gives each host a port, and reports whether all are sound.
func (t *target) completeHosts(port string) bool {
	for i, host := range t.hosts {
		u, err := url.Parse("redis://" + host)
		if err != nil || u.Hostname() == "" {
			return false
		}
		if u.Port() == "" {
			t.hosts[i] = net.JoinHostPort(u.Hostname(), port)
		}
	}
	return true
}

type tlsOptions struct{ ca, cert, key, serverName string }

func (o tlsOptions) apply(config *tls.Config) error {
	if config == nil {
		if o == (tlsOptions{}) {
			return nil
		}
		return badURL("has TLS options but does not use TLS", "begin it with rediss in place of redis")
	}
	if o.serverName != "" {
		config.ServerName = o.serverName
	}
	if o.ca != "" {
		pem, err := os.ReadFile(o.ca)
		config.RootCAs = x509.NewCertPool()
		if err == nil && !config.RootCAs.AppendCertsFromPEM(pem) {
			err = errors.New("it holds no certificate")
		}
		if err != nil {
			return badURL("has a tls_ca that cannot be used ("+err.Error()+")", "give the path of a PEM file")
		}
	} else {
		_, _ = x509.SystemCertPool() // on a busy machine, the first reading takes longer than a dial may
	}
	if o.cert != "" || o.key != "" {
		if _, err := tls.LoadX509KeyPair(o.cert, o.key); err != nil {
			return badURL("has a tls_cert and tls_key that cannot be used ("+err.Error()+")",
				"give the paths of both PEM files")
		}
		// Read for each connection, so that a renewed certificate needs no restart.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(o.cert, o.key)
			return &pair, err
		}
	}
	return nil
}

// One more try covers a connection that had gone stale. More would only delay a 503.
const retries = 1

// dialTimeout includes the handshake of TLS.
func (t *target) dialTimeout() time.Duration {
	if t.options.TLSConfig != nil {
		return 2 * time.Second
	}
	return time.Second
}

func (t *target) openServer() *goredis.Client {
	o := *t.options
	if t.kind == kindSentinel {
		return goredis.NewFailoverClient(&goredis.FailoverOptions{
			MasterName: t.master, SentinelAddrs: slices.Clone(t.hosts),
			SentinelUsername: t.sentinelUsername, SentinelPassword: t.sentinelPassword,
			Username: o.Username, Password: o.Password, DB: o.DB, TLSConfig: o.TLSConfig,
			ClientName: o.ClientName, PoolSize: o.PoolSize, Protocol: o.Protocol,
			ReadTimeout: o.ReadTimeout, WriteTimeout: o.WriteTimeout,
			ContextTimeoutEnabled: true, MaxRetries: retries, DialerRetries: 1, DialTimeout: t.dialTimeout(),
		})
	}
	o.ContextTimeoutEnabled, o.MaxRetries, o.DialerRetries, o.DialTimeout = true, retries, 1, t.dialTimeout()
	return goredis.NewClient(&o)
}

func (t *target) openCluster() *goredis.ClusterClient {
	o := t.options
	return goredis.NewClusterClient(&goredis.ClusterOptions{
		Addrs: t.hosts, Username: o.Username, Password: o.Password, TLSConfig: o.TLSConfig,
		ClientName: o.ClientName, PoolSize: o.PoolSize, Protocol: o.Protocol,
		ReadTimeout: o.ReadTimeout, WriteTimeout: o.WriteTimeout,
		// Other worlds' calls wait behind those that are tried again, so the pauses are short.
		ContextTimeoutEnabled: true, DialerRetries: 1, DialTimeout: t.dialTimeout(),
		MinRetryBackoff: time.Millisecond, MaxRetryBackoff: 8 * time.Millisecond,
	})
}
