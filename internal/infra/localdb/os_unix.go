//go:build unix

package localdb

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

// Detach gives a command a process group of its own, which the terminal's Ctrl-C does not reach.
func Detach(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

func lockLog(path string) (*os.File, error) {
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(log.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		log.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errBusy
		}
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return log, nil
}

func interruptPostgres(pid int) error { return syscall.Kill(pid, syscall.SIGINT) }

// abort ends a server that is still starting. PostgreSQL takes its children with it on this signal.
func abort(p *os.Process) { _ = p.Signal(syscall.SIGINT) }

// account is who runs PostgreSQL, which refuses to run as root. The zero account is the caller.
type account struct{ other *syscall.Credential }

func accountFor(dir string) (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	if info, err := os.Stat(dir); err == nil {
		if owner := info.Sys().(*syscall.Stat_t); owner.Uid != 0 {
			return account{&syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}}, nil
		}
	}
	for _, name := range []string{"postgres", "nobody"} {
		if u, err := user.Lookup(name); err == nil {
			uid, _ := strconv.ParseInt(u.Uid, 10, 64)
			gid, _ := strconv.ParseInt(u.Gid, 10, 64)
			return account{&syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, nil
		}
	}
	return account{}, errors.New("PostgreSQL does not run as root, and there is no user postgres or nobody: " +
		"run as another user, or set WORLDTREE_DATABASE_URL")
}

func (a account) String() string {
	if a.other == nil {
		return "you"
	}
	return fmt.Sprintf("user %d, who stands in for root", a.other.Uid)
}

func (a account) own(path string) error {
	if a.other == nil {
		return nil
	}
	return os.Lchown(path, int(a.other.Uid), int(a.other.Gid))
}

// share lets the account read and run one of root's files or folders, whatever the umask was.
func (a account) share(path string) error {
	info, err := os.Lstat(path)
	if a.other == nil || err != nil || info.Mode()&os.ModeSymlink != 0 {
		return err
	}
	if info.Mode()&0o100 != 0 {
		return os.Chmod(path, info.Mode()|0o055)
	}
	return os.Chmod(path, info.Mode()|0o044)
}

// cacheDir is a place for programs that the account can run. Root's home is not one.
func (a account) cacheDir() (string, error) {
	if a.other == nil {
		return os.UserCacheDir()
	}
	return "/var/cache", nil
}

func (a account) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	Detach(cmd)
	cmd.SysProcAttr.Credential = a.other
	cmd.Dir = "/"
	// Without a locale, PostgreSQL on macOS becomes multithreaded and refuses to start.
	cmd.Env = append(environment(), "LC_ALL=C")
	return cmd
}

// home is a folder as the account's programs reach it.
type home struct {
	account account
	path    string
	handle  *os.File
}

// enter makes dir the account's. If a folder above it shuts the account out, as /root does, its
// programs inherit an open descriptor of dir and go through that, so no permission is loosened.
func (a account) enter(dir string) (home, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return home{}, err
	}
	if a.other == nil {
		return home{path: dir}, nil
	}
	if err := a.own(dir); err != nil {
		return home{}, fmt.Errorf("PostgreSQL does not run as root, and its folder cannot be given to another user: %w",
			err)
	}
	handle, err := os.Open(dir)
	if err != nil {
		return home{}, err
	}
	for _, path := range []string{dir, "/proc/self/fd/3"} {
		h := home{a, path, handle}
		if h.command("/bin/sh", "-c", `test -w "$1/."`, "sh", path).Run() == nil {
			return h, nil
		}
	}
	handle.Close()
	return home{}, fmt.Errorf("PostgreSQL does not run as root, and %s cannot be reached by %s: "+
		"run as another user, or set WORLDTREE_DATABASE_URL", dir, a)
}

func (h home) command(program string, args ...string) *exec.Cmd {
	cmd := h.account.command(program, args...)
	if h.handle != nil {
		cmd.ExtraFiles = []*os.File{h.handle}
	}
	return cmd
}

func (h home) close() {
	if h.handle != nil {
		h.handle.Close()
	}
}
