package stores

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/worldtree/worldtree/internal/infra/localdb"
	"github.com/worldtree/worldtree/internal/infra/redis"
)

const nodeTimeout = 90 * time.Second

// Node is one real Redis or sentinel.
type Node struct {
	*localdb.Redis
	// ClientPort is where clients connect: with TLS, if the node has it.
	ClientPort int

	password string
}

func startNode(o localdb.RedisOptions, certs *Certificates) (*Node, error) {
	dir, err := newFolder()
	if err != nil {
		return nil, err
	}
	n := &Node{password: o.Password}
	o.Program = redisProgram()
	if !o.Sentinel {
		o.Config += "masterauth " + o.Password + "\nrepl-diskless-sync-delay 0\nshutdown-timeout 0\n"
	}
	if certs != nil {
		n.ClientPort = localdb.SparePort()
		o.Config += fmt.Sprintf("tls-port %d\ntls-cert-file %q\ntls-key-file %q\ntls-ca-cert-file %q\n"+
			"tls-replication yes\ntls-cluster yes\n",
			n.ClientPort, certs.Cert, certs.Key, certs.CA)
	}
	if n.Redis, err = localdb.StartRedisWith(context.Background(), dir, o); err == nil && certs == nil {
		n.ClientPort = n.Port()
	}
	return n, err
}

// Address is where clients connect.
func (n *Node) Address() string { return "127.0.0.1:" + strconv.Itoa(n.ClientPort) }

// Do runs a command, and returns the strings and numbers of its reply, a line each.
func (n *Node) Do(args ...any) (string, error) {
	conn, err := net.Dial("tcp", "127.0.0.1:"+strconv.Itoa(n.Port()))
	if err != nil {
		return "", err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(nodeTimeout))
	replies := bufio.NewReader(conn)
	var reply string
	for _, command := range [][]any{{"AUTH", n.password}, args} {
		text := fmt.Sprintf("*%d\r\n", len(command))
		for _, arg := range command {
			text += fmt.Sprintf("$%d\r\n%v\r\n", len(fmt.Sprint(arg)), arg)
		}
		if _, err := io.WriteString(conn, text); err != nil {
			return "", err
		}
		if reply, err = readReply(replies); err != nil {
			return "", fmt.Errorf("%v: %w", command[0], err)
		}
	}
	return reply, nil
}

func readReply(r *bufio.Reader) (string, error) {
	line, err := r.ReadString('\n')
	if err != nil {
		return "", err
	}
	text := strings.TrimSpace(line[1:])
	size, _ := strconv.Atoi(text)
	switch line[0] {
	case '-':
		return "", errors.New(text)
	case '$':
		if size < 0 {
			return "", nil
		}
		data := make([]byte, size+2)
		_, err := io.ReadFull(r, data)
		return string(data[:size]), err
	case '*':
		items := make([]string, max(size, 0))
		for i := range items {
			if items[i], err = readReply(r); err != nil {
				return "", err
			}
		}
		return strings.Join(items, "\n"), nil
	}
	return text, nil
}

// Await repeats a command until its reply contains want.
func (n *Node) Await(want string, args ...any) error {
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		reply, err := n.Do(args...)
		if err == nil && strings.Contains(reply, want) {
			return nil
		}
		if time.Since(began) > nodeTimeout {
			return errors.Join(fmt.Errorf("%v never said %q, but %q", args, want, reply), err)
		}
	}
}

var lifetimes = redis.NewScript(`local out = {}
for _, key in ipairs(redis.call('KEYS', ARGV[1])) do out[#out + 1] = redis.call('PTTL', key) .. ' ' .. key .. '\n' end
return table.concat(out)`)

// Lifetimes returns how long each key that begins with prefix has left, on any kind of Redis; a
// negative time is for ever. The prefix is a pattern, and must have its keys' hash tag.
func Lifetimes(t testing.TB, redisURL, prefix string) map[string]time.Duration {
	t.Helper()
	client, err := redis.Connect(redisURL)
	if err != nil {
		t.Fatalf("list keys: %v", err)
	}
	defer client.Close()
	call := &redis.Call{Script: lifetimes, Keys: []string{prefix}, Args: []any{prefix + "*"}}
	if client.Run(t.Context(), []*redis.Call{call}); call.Err != nil {
		t.Fatalf("list keys: %v", call.Err)
	}
	found := map[string]time.Duration{}
	for line := range strings.Lines(call.Reply) {
		left, key, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		found[key], _ = time.ParseDuration(left + "ms")
	}
	return found
}
