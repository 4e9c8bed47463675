package localdb

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// Detach gives a command a process group of its own, which the terminal's Ctrl-C does not reach.
func Detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// lockLog opens the log for one writer. Programs that inherit the handle keep others out.
func lockLog(path string) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	handle, err := windows.CreateFile(name, windows.FILE_APPEND_DATA|windows.SYNCHRONIZE, windows.FILE_SHARE_READ,
		nil, windows.OPEN_ALWAYS, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return nil, errBusy
	}
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	return os.NewFile(uintptr(handle), path), nil
}

// interruptPostgres writes to the pipe through which PostgreSQL takes signals on Windows.
func interruptPostgres(pid int) error {
	pipe, err := os.OpenFile(fmt.Sprintf(`\\.\pipe\pgsignal_%d`, pid), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer pipe.Close()
	signal := []byte{byte(syscall.SIGINT)}
	if _, err := pipe.Write(signal); err != nil {
		return err
	}
	_, err = pipe.Read(signal)
	return err
}

func abort(p *os.Process) { _ = p.Kill() }

// account is who runs PostgreSQL: on Windows, always the caller.
type account struct{}

func accountFor(string) (account, error) {
	if windows.GetCurrentProcessToken().IsElevated() {
		return account{}, errors.New(
			"PostgreSQL does not run as an administrator: use an ordinary terminal, or set WORLDTREE_DATABASE_URL")
	}
	return account{}, nil
}

func (account) String() string { return "you" }

func (account) own(string) error { return nil }

func (account) share(string) error { return nil }

func (account) cacheDir() (string, error) { return os.UserCacheDir() }

func (account) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	Detach(cmd)
	cmd.Env = environment()
	return cmd
}

// home is a folder as the account's programs reach it.
type home struct {
	account
	path string
}

func (account) enter(dir string) (home, error) { return home{path: dir}, os.MkdirAll(dir, 0o700) }

func (home) close() {}
