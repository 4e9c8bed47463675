package redis

import (
	"context"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"slices"
	"strings"

	goredis "github.com/redis/go-redis/v9"
)

// Fault is an error of Connect or Ping. It never quotes a password.
type Fault struct{ Cause, Remedy string }

func (f *Fault) Error() string { return f.Cause + "; " + f.Remedy }

var errClusterNode = &Fault{"it is one node of a Redis Cluster", "begin WORLDTREE_REDIS_URL with redis+cluster://"}

func mentions(err error, words ...string) bool {
	return err != nil && slices.ContainsFunc(words, func(word string) bool {
		return strings.Contains(err.Error(), word)
	})
}

// explain turns a probe's error into a Fault.
func (t *target) explain(err error) *Fault {
	if fault, ok := errors.AsType[*Fault](err); ok {
		return fault
	}
	const check = "check that it runs, and the host and port in WORLDTREE_REDIS_URL, " +
		"which begins with rediss if Redis uses TLS and with redis if not"
	sentinels := mentions(err, "all sentinels")
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	_, misnamed := errors.AsType[x509.HostnameError](err)
	_, unknownHost := errors.AsType[*net.DNSError](err)
	slow, network := errors.AsType[net.Error](err)
	switch {
	case untrusted:
		return &Fault{
			"its certificate is signed by an unknown authority",
			"add tls_ca=PATH, with that authority's certificate, to WORLDTREE_REDIS_URL",
		}
	case misnamed:
		return &Fault{"its certificate is for another name", "add tls_server_name=NAME to WORLDTREE_REDIS_URL"}
	case mentions(err, "tls: certificate required", "tls: bad certificate", "tls: unknown certificate"):
		return &Fault{
			"it wants a client certificate that it trusts", "add tls_cert=PATH and tls_key=PATH to WORLDTREE_REDIS_URL",
		}
	case mentions(err, "WRONGPASS", "NOAUTH", "invalid password", "without any password configured"):
		if sentinels {
			return &Fault{
				"the sentinels refuse the user or the password",
				"check sentinel_password and sentinel_username in WORLDTREE_REDIS_URL",
			}
		}
		return &Fault{
			"it refuses the user or the password",
			"check them in WORLDTREE_REDIS_URL, with special characters percent-encoded",
		}
	case sentinels && errors.Is(err, goredis.Nil):
		return &Fault{
			"the sentinels watch no master of that name",
			"end WORLDTREE_REDIS_URL with a name that SENTINEL MASTERS lists",
		}
	case sentinels && mentions(err, "unknown command"):
		return &Fault{"it is not a sentinel", "list the sentinels in WORLDTREE_REDIS_URL, or begin it with redis://"}
	case mentions(err, "unknown command"):
		return &Fault{"it is a sentinel, and holds no data", "set WORLDTREE_REDIS_URL like " + examples[kindSentinel]}
	case mentions(err, "cluster support disabled"):
		return &Fault{"it is not in cluster mode", "begin WORLDTREE_REDIS_URL with redis://"}
	case t.kind == "" && mentions(err, "MOVED ", "not allowed in cluster mode"):
		return errClusterNode
	case mentions(err, "CLUSTERDOWN"):
		return &Fault{
			"the cluster is down",
			"give each slot a live master; with cluster-require-full-coverage no, the others serve meanwhile",
		}
	case mentions(err, "READONLY"):
		return &Fault{
			"it is a replica", "point WORLDTREE_REDIS_URL at the primary, or at its sentinels with redis+sentinel://",
		}
	case mentions(err, "OOM "):
		return &Fault{"it is full", "raise its maxmemory"}
	case mentions(err, "NOREPLICAS", "MISCONF"):
		return &Fault{
			"it refuses writes (" + strings.Fields(err.Error())[0] + ")", "see its log, its disk and its replicas",
		}
	case unknownHost: // a mistyped password may stand as the host
		return &Fault{"its host's name was not found", check}
	case network && slow.Timeout() || errors.Is(err, context.DeadlineExceeded):
		return &Fault{"it did not answer in time", check}
	}
	parts := strings.Split(err.Error(), ": ")
	closed := errors.Is(err, io.EOF) || mentions(err, "reset by peer", "broken pipe", "forcibly closed")
	if t.options.TLSConfig != nil && closed {
		// The alert that asks for a certificate can be lost in the closing.
		return &Fault{
			parts[len(parts)-1], "if it wants a client certificate, add tls_cert=PATH and tls_key=PATH; " + check,
		}
	}
	return &Fault{parts[len(parts)-1], check}
}

// faulty tells a fault in a script from a Redis that cannot serve just now, which older versions
// and clusters also report as the script's error.
func faulty(err error) bool {
	if _, refused := errors.AsType[goredis.Error](err); !refused {
		return false
	}
	if mentions(err, "READONLY ", "OOM ", "NOREPLICAS ", "MISCONF ", "cluster is down", "non local key") {
		return false
	}
	return goredis.HasErrorPrefix(err, "WRONGTYPE") || strings.HasPrefix(err.Error(), "ERR ") && mentions(err, "script")
}
