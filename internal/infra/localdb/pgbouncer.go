package localdb

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
)

const bouncerPidName = "pgbouncer.pid"

// PgBouncer pools connections to every database of one PostgreSQL, in transaction mode.
type PgBouncer struct{ *folder }

// PgBouncerProgram returns the path of pgbouncer, or "" if it is not installed.
func PgBouncerProgram() string { return firstProgram("pgbouncer", "/usr/sbin/pgbouncer") }

// StartPgBouncer starts a pooler in dir for the server and the user of databaseURL.
func StartPgBouncer(ctx context.Context, dir, databaseURL string) (*PgBouncer, error) {
	server, err := pgconn.ParseConfig(databaseURL)
	if err != nil {
		return nil, err
	}
	f, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	account, err := accountFor("")
	if err != nil {
		return nil, err
	}
	home, err := account.enter(f.path(clusterName))
	if err != nil {
		return nil, err
	}
	defer home.close()
	b := &PgBouncer{f}
	return b, f.onFreePort(func() error {
		log, err := f.vacate(ctx, b.halt)
		if err != nil {
			return err
		}
		defer log.Close()
		// Round robin moves a client from session to session, as a busy pooler does.
		config := fmt.Sprintf("[databases]\n* = host=%s port=%d\n"+
			"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\nunix_socket_dir =\n"+
			"auth_type = plain\nauth_file = %s\n"+
			"pool_mode = transaction\nserver_round_robin = 1\nmax_client_conn = 900\n"+
			"log_connections = 0\nlog_disconnections = 0\n",
			server.Host, server.Port, f.port, filepath.Join(home.path, "users"))
		users := fmt.Sprintf("%q %q\n", server.User, server.Password)
		err = f.writePrivate(account, map[string]string{"pgbouncer.ini": config, "users": users})
		if err != nil {
			return err
		}
		cmd := home.command(PgBouncerProgram(), filepath.Join(home.path, "pgbouncer.ini"))
		_, err = f.launch(ctx, cmd, log, func(ctx context.Context) error {
			if err := os.WriteFile(f.path(bouncerPidName), []byte(strconv.Itoa(cmd.Process.Pid)), 0o600); err != nil {
				return err
			}
			conn, err := pgconn.Connect(ctx, b.Front(databaseURL))
			if err != nil {
				return err
			}
			return conn.Close(ctx)
		})
		return err
	})
}

// Front returns a database's URL, leading through the pooler.
func (b *PgBouncer) Front(databaseURL string) string {
	u, err := url.Parse(databaseURL)
	if err != nil {
		return ""
	}
	u.Host, u.RawQuery = b.address(), "sslmode=disable"
	return u.String()
}

// Stop ends the pooler, and returns when it is gone.
func (b *PgBouncer) Stop() error { return b.stop(context.Background(), b.halt) }

// halt kills, since the gentler signals mean different things in different versions.
func (b *PgBouncer) halt(context.Context) error {
	pid, err := readNumber(b.path(bouncerPidName))
	if err != nil {
		return err
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	return process.Kill()
}

// writePrivate writes files, by name, that only the account can read into its part of the folder.
func (f *folder) writePrivate(a account, files map[string]string) error {
	for name, text := range files {
		path := f.path(clusterName, name)
		_ = os.Remove(path)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return err
		}
		if err := a.own(path); err != nil {
			return err
		}
	}
	return nil
}

func firstProgram(names ...string) string {
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	return ""
}
