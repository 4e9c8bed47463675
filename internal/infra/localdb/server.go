// Package localdb runs a PostgreSQL and a Redis of one's own, each in a folder, on loopback.
//
// A folder serves one caller at a time; keeping others out is the caller's job.
package localdb

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	logName      = "server.log"
	portName     = "port"
	passwordName = "password"

	// timeout bounds a start or a stop. It allows for crash recovery on a slow disk.
	timeout = 2 * time.Minute
	poll    = 5 * time.Millisecond
)

var errBusy = errors.New("a server still runs in the folder")

// folder is where one server keeps its port, password and log.
//
// Every program started for the folder inherits a lock on the log as its output. The lock
// therefore says whether any of them still runs, which a remembered pid cannot.
type folder struct {
	dir      string
	password string
	port     int
}

func openFolder(dir string) (*folder, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	f := &folder{dir: dir}
	f.port, _ = readNumber(f.path(portName))
	f.password, err = Secret(f.path(passwordName))
	return f, err
}

func (f *folder) path(elem ...string) string {
	return filepath.Join(append([]string{f.dir}, elem...)...)
}

func (f *folder) address() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(f.port)) }

// vacate ends what runs in the folder and returns its log, locked. It calls halt only once the
// server's port answers, so that halt never acts on the pid of a server that has died.
func (f *folder) vacate(ctx context.Context, halt func(context.Context) error) (*os.File, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var halted bool
	for {
		log, err := lockLog(f.path(logName))
		if !errors.Is(err, errBusy) {
			return log, err
		}
		if !halted && answers(f.address()) {
			halted = halt(ctx) == nil
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("%w %s: end the processes that have its %s open: %w",
				errBusy, f.dir, logName, ctx.Err())
		case <-time.After(poll):
		}
	}
}

func (f *folder) stop(ctx context.Context, halt func(context.Context) error) error {
	log, err := f.vacate(ctx, halt)
	if err != nil {
		return err
	}
	return log.Close()
}

// onFreePort runs start on the folder's last port, or on another if that one is taken.
func (f *folder) onFreePort(start func() error) error {
	for range 200 {
		if f.port != 0 && free(f.address()) {
			if err := os.WriteFile(f.path(portName), []byte(strconv.Itoa(f.port)+"\n"), 0o600); err != nil {
				return err
			}
			if err := start(); err == nil || free(f.address()) {
				return err
			}
		}
		f.port = randomPort()
	}
	return errors.New("no free port on 127.0.0.1")
}

// randomPort is below the ephemeral range, so that no outgoing connection takes the port of a stopped server.
// It is above the ports that a gateway gives to its first 5,000 worlds.
func randomPort() int { return 25600 + mathrand.IntN(7100) }

// SparePort returns a port for a server's second listener. It was free a moment ago, unless hardly any is.
func SparePort() (port int) {
	for range 200 {
		if port = randomPort(); free(net.JoinHostPort("127.0.0.1", strconv.Itoa(port))) {
			break
		}
	}
	return port
}

// launch starts a server and waits until ping succeeds. The server is gone if it fails.
func (f *folder) launch(
	ctx context.Context, cmd *exec.Cmd, log *os.File, ping func(context.Context) error,
) (<-chan struct{}, error) {
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for {
		attempt, done := context.WithTimeout(ctx, 5*time.Second)
		err := ping(attempt)
		done()
		if err == nil {
			return exited, nil
		}
		select {
		case <-exited:
			return nil, fmt.Errorf("%s ended with %s%s", cmd.Path, cmd.ProcessState, f.logTail())
		case <-ctx.Done():
			abort(cmd.Process)
			<-exited
			return nil, fmt.Errorf("%s did not come up: %w: %w", cmd.Path, ctx.Err(), err)
		case <-time.After(poll):
		}
	}
}

func (f *folder) logTail() string {
	data, _ := os.ReadFile(f.path(logName))
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	return fmt.Sprintf("; %s ends:\n  %s", f.path(logName), strings.Join(lines[max(0, len(lines)-6):], "\n  "))
}

// Reap stops the server that an ended program left running in dir, if there is one.
func Reap(dir string) error {
	f, err := openFolder(dir)
	if err != nil {
		return err
	}
	if exists(f.path(redisConfigName)) {
		return (&Redis{folder: f}).Stop()
	}
	if exists(f.path(bouncerPidName)) {
		return (&PgBouncer{f}).Stop()
	}
	return (&Postgres{folder: f}).Stop()
}

// Secret returns the secret kept in a file, and makes one that only its owner can read if there is none.
func Secret(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return "", err
	}
	if secret := strings.TrimSpace(string(data)); secret != "" {
		return secret, nil
	}
	secret := rand.Text() + rand.Text()
	file, err := os.CreateTemp(filepath.Dir(path), ".secret")
	if err != nil {
		return "", err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(secret + "\n")
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return "", err
	}
	return secret, os.Rename(file.Name(), path)
}

// readNumber reads the positive number on a file's first line.
func readNumber(path string) (int, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	line, _, _ := strings.Cut(string(data), "\n")
	n, err := strconv.Atoi(strings.TrimSpace(line))
	if err != nil || n <= 0 {
		return 0, fmt.Errorf("%s does not start with a positive number", path)
	}
	return n, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func free(address string) bool {
	l, err := net.Listen("tcp", address)
	return err == nil && l.Close() == nil
}

func answers(address string) bool {
	conn, err := net.DialTimeout("tcp", address, time.Second)
	return err == nil && conn.Close() == nil
}

// environment is the caller's, less worldtree's secrets and the settings of some other PostgreSQL.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "WORLDTREE_") || strings.HasPrefix(entry, "PG")
	})
}

// Holds reports whether dir is the folder of a server, running or not.
func Holds(dir string) bool {
	return exists(filepath.Join(dir, passwordName)) && exists(filepath.Join(dir, logName))
}
