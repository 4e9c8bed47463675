package localdb

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/alicebob/miniredis/v2"
)

const redisConfigName = "redis.conf"

// Redis is a Redis server that keeps nothing on disk. Its methods are not safe for concurrent use.
type Redis struct {
	*folder
	options  RedisOptions
	process  *os.Process
	exited   <-chan struct{}
	stopMini func()
}

// RedisOptions say how to run a Redis that is one of several, or not the usual one.
type RedisOptions struct {
	// Program is the server. Without one, an imitation runs inside this process.
	Program string
	// Password replaces the one that would be made up.
	Password string
	// Config is more lines for redis.conf.
	Config string
	// Sentinel runs the program as a sentinel.
	Sentinel bool
}

// RedisProgram returns the path of redis-server or valkey-server, or "" if neither is on PATH.
func RedisProgram() string { return firstProgram("redis-server", "valkey-server") }

// StartRedis starts an empty Redis, and replaces one that was left running in dir. Without a
// RedisProgram, it runs an imitation inside this process.
func StartRedis(ctx context.Context, dir string) (*Redis, error) {
	return StartRedisWith(ctx, dir, RedisOptions{Program: RedisProgram()})
}

// StartRedisWith is StartRedis with options.
func StartRedisWith(ctx context.Context, dir string, o RedisOptions) (*Redis, error) {
	f, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	r := &Redis{folder: f, options: o}
	if err := f.stop(ctx, r.halt); err != nil {
		return nil, err
	}
	if o.Password != "" {
		f.password = o.Password
		if err := os.WriteFile(f.path(passwordName), []byte(o.Password+"\n"), 0o600); err != nil {
			return nil, err
		}
	}
	if err := f.onFreePort(func() error { return r.Start(ctx) }); err != nil {
		return nil, err
	}
	return r, nil
}

// URL connects to the server.
func (r *Redis) URL() string {
	return fmt.Sprintf("redis://:%s@%s/0", url.QueryEscape(r.password), r.address())
}

// Port is where the server listens without TLS.
func (r *Redis) Port() int { return r.port }

// Signal sends a signal to a server that is not the imitation.
func (r *Redis) Signal(signal os.Signal) error { return r.process.Signal(signal) }

// InProcess reports whether the server is the imitation.
func (r *Redis) InProcess() bool { return r.options.Program == "" }

// Start runs the server again after Stop: empty, and at the same URL.
func (r *Redis) Start(ctx context.Context) error {
	if r.InProcess() {
		return r.startMini()
	}
	log, err := r.vacate(ctx, r.halt)
	if err != nil {
		return err
	}
	defer log.Close()
	// The password goes in a file, since anybody can read a command line.
	config := fmt.Sprintf("bind 127.0.0.1\nport %d\nrequirepass %s\nsave \"\"\nappendonly no\n", r.port, r.password)
	if err := os.WriteFile(r.path(redisConfigName), []byte(config+r.options.Config), 0o600); err != nil {
		return err
	}
	cmd := exec.Command(r.options.Program, r.path(redisConfigName))
	if r.options.Sentinel {
		cmd.Args = append(cmd.Args, "--sentinel")
	}
	Detach(cmd)
	cmd.Dir, cmd.Env = r.dir, environment()
	r.exited, err = r.launch(ctx, cmd, log, func(ctx context.Context) error { return r.send(ctx, "") })
	r.process = cmd.Process
	return err
}

// Stop ends the server, and returns when it is gone.
func (r *Redis) Stop() error {
	if r.stopMini != nil {
		r.stopMini()
		r.stopMini = nil
	}
	if err := r.stop(context.Background(), r.halt); err != nil {
		return err
	}
	if r.exited != nil {
		<-r.exited
	}
	return nil
}

func (r *Redis) halt(ctx context.Context) error { return r.send(ctx, "SHUTDOWN NOSAVE\r\n") }

// send signs in and writes a command. A client library would retry and log, and neither is wanted.
func (r *Redis) send(ctx context.Context, command string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", r.address())
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if _, err := fmt.Fprintf(conn, "AUTH %s\r\n%s", r.password, command); err != nil {
		return err
	}
	reply, err := bufio.NewReader(conn).ReadString('\n')
	if err == nil && !strings.HasPrefix(reply, "+OK") {
		return errors.New(strings.TrimSpace(reply))
	}
	return err
}

func (r *Redis) startMini() error {
	mini := miniredis.NewMiniRedis()
	mini.RequireAuth(r.password)
	if err := mini.StartAddr(r.address()); err != nil {
		return err
	}
	stop := make(chan struct{})
	r.stopMini = func() {
		close(stop)
		mini.Close()
	}
	// Its keys expire only when it is told that time has passed.
	go func() {
		ticker := time.NewTicker(100 * time.Millisecond)
		defer ticker.Stop()
		for last := time.Now(); ; {
			select {
			case <-stop:
				return
			case now := <-ticker.C:
				mini.FastForward(now.Sub(last))
				last = now
			}
		}
	}()
	return nil
}
