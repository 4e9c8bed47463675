package localdb

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
)

// clusterName is the part of the folder that belongs to the account that runs PostgreSQL.
const clusterName = "cluster"

// PostgresOptions say how to run PostgreSQL.
type PostgresOptions struct {
	// Dir keeps the data. It is made if it is missing.
	Dir string
	// Throwaway gives up crash safety for speed, and allows many more connections.
	Throwaway bool
	// Programs lists the folders in which to look for PostgreSQL. By default they are PATH and the
	// places where packages put it.
	Programs []string
	// Certificate and Key, in PEM, make it offer TLS.
	Certificate, Key string
	// Log hears of the slow steps. It may be nil.
	Log *slog.Logger
}

// Postgres is a PostgreSQL server in a folder. Its methods are not safe for concurrent use.
type Postgres struct {
	*folder
	options PostgresOptions
	account account
	bin     string
	exited  <-chan struct{}
}

// StartPostgres starts the cluster in a folder, making it if need be, and replaces a server that
// was left running there. The error is ErrNoPostgres if the programs cannot be had.
func StartPostgres(ctx context.Context, o PostgresOptions) (*Postgres, error) {
	if o.Log == nil {
		o.Log = slog.New(slog.DiscardHandler)
	}
	f, err := openFolder(o.Dir)
	if err != nil {
		return nil, err
	}
	p := &Postgres{folder: f, options: o}
	if p.account, err = accountFor(f.path(clusterName)); err != nil {
		return nil, err
	}
	major, _ := readNumber(f.path(clusterName, "data", "PG_VERSION"))
	if p.bin, err = p.findPrograms(ctx, major); err != nil {
		return nil, err
	}
	if err := f.stop(ctx, p.halt); err != nil {
		return nil, err
	}
	if err := f.onFreePort(func() error { return p.Start(ctx) }); err != nil {
		return nil, err
	}
	return p, nil
}

// URL connects to the server as its superuser.
func (p *Postgres) URL() string {
	return fmt.Sprintf("postgres://worldtree:%s@%s/postgres?sslmode=disable", p.password, p.address())
}

// Program returns the path of one of the programs that came with the server.
func (p *Postgres) Program(name string) string { return filepath.Join(p.bin, name) }

// Start runs the server again after Stop, at the same URL.
func (p *Postgres) Start(ctx context.Context) error {
	log, err := p.vacate(ctx, p.halt)
	if err != nil {
		return err
	}
	defer log.Close()
	home, err := p.account.enter(p.path(clusterName))
	if err != nil {
		return err
	}
	defer home.close()
	if !exists(p.path(clusterName, "data")) {
		if err := p.initialize(ctx, home, log); err != nil {
			return err
		}
	}
	// Nothing runs here, but PostgreSQL would refuse to start if another process now had the old pid.
	if err := os.Remove(p.pidFile()); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	args := []string{"-D", filepath.Join(home.path, "data"), "-p", strconv.Itoa(p.port)}
	for _, setting := range p.settings() {
		args = append(args, "-c", setting)
	}
	if p.options.Certificate != "" {
		files := map[string]string{"server.crt": p.options.Certificate, "server.key": p.options.Key}
		if err := p.writePrivate(p.account, files); err != nil {
			return err
		}
		args = append(args, "-c", "ssl=on", "-c", "ssl_cert_file=../server.crt", "-c", "ssl_key_file=../server.key")
	}
	p.exited, err = p.launch(ctx, home.command(p.Program("postgres"), args...), log, p.ping)
	return err
}

// Stop shuts the server down cleanly, and returns when all its processes are gone.
func (p *Postgres) Stop() error {
	if err := p.stop(context.Background(), p.halt); err != nil {
		return err
	}
	if p.exited != nil {
		<-p.exited
	}
	return nil
}

func (p *Postgres) settings() []string {
	settings := []string{"listen_addresses=127.0.0.1", "unix_socket_directories=", "log_checkpoints=off"}
	if p.options.Throwaway {
		return append(settings,
			"fsync=off", "full_page_writes=off", "synchronous_commit=off", "jit=off", "max_connections=1000")
	}
	return append(settings, "fsync=on")
}

// initialize makes the cluster under another name, so that one that was interrupted is never used.
func (p *Postgres) initialize(ctx context.Context, home home, log *os.File) error {
	p.options.Log.Info("creating a PostgreSQL cluster", "dir", p.dir)
	passwordFile := p.path(clusterName, passwordName)
	_ = os.Remove(passwordFile)
	if err := os.WriteFile(passwordFile, []byte(p.password+"\n"), 0o600); err != nil {
		return err
	}
	defer os.Remove(passwordFile)
	if err := p.account.own(passwordFile); err != nil {
		return err
	}
	args := []string{
		"-D", filepath.Join(home.path, "unfinished"), "--pwfile", filepath.Join(home.path, passwordName),
		"--username=worldtree", "--encoding=UTF8",
	}
	if p.options.Throwaway {
		args = append(args, "--auth=md5", "--no-sync") // SCRAM would take most of each connection's time
	} else {
		args = append(args, "--auth=scram-sha-256")
	}
	var err error
	for _, locale := range []string{unicodeLocale(), "C"} {
		if err := errors.Join(ctx.Err(), os.RemoveAll(p.path(clusterName, "unfinished"))); err != nil {
			return err
		}
		cmd := home.command(p.Program("initdb"), append(args, "--locale="+locale)...)
		cmd.Stdout, cmd.Stderr = log, log
		if err = cmd.Run(); err == nil {
			return os.Rename(p.path(clusterName, "unfinished"), p.path(clusterName, "data"))
		}
	}
	return fmt.Errorf("initdb: %w%s", err, p.logTail())
}

// unicodeLocale knows the letter case of more than ASCII, as a production database's does.
func unicodeLocale() string {
	if runtime.GOOS == "linux" {
		return "C.UTF-8"
	}
	return "en_US.UTF-8"
}

func (p *Postgres) pidFile() string { return p.path(clusterName, "data", "postmaster.pid") }

func (p *Postgres) ping(ctx context.Context) error {
	conn, err := pgconn.Connect(ctx, p.URL())
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}

func (p *Postgres) halt(context.Context) error {
	pid, err := readNumber(p.pidFile())
	if err != nil {
		return err
	}
	return interruptPostgres(pid)
}
