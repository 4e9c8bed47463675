package runner

import (
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
)

// detached keeps a game away from the manager's console and its Ctrl-C.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}

// inspect returns an empty birth if there is no such process.
func inspect(pid int) (birth string, running bool) {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION|windows.SYNCHRONIZE, false, uint32(pid))
	if err != nil {
		return "", false
	}
	defer windows.CloseHandle(handle)
	var created, exited, kernel, user windows.Filetime
	if err := windows.GetProcessTimes(handle, &created, &exited, &kernel, &user); err != nil {
		return "", false
	}
	event, _ := windows.WaitForSingleObject(handle, 0)
	return strconv.FormatInt(created.Nanoseconds(), 10), event == uint32(windows.WAIT_TIMEOUT)
}

// terminateGroup kills at once, since Windows has no signal that asks such a process to end.
func terminateGroup(pid int) error { return killGroup(pid) }

func killGroup(pid int) error {
	output, err := exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(pid)).CombinedOutput()
	if _, running := inspect(pid); err != nil && running {
		return fmt.Errorf("taskkill: %w: %s", err, output)
	}
	return nil
}

// Windows knows a process's children only while it runs, and does not show its environment.

func groupRuns(int) bool          { return false }
func groupCarries(int, mark) bool { return false }
func findMarked(mark) process     { return process{} }

// whenUnshared retries, since Windows will not replace or remove a file while somebody reads it.
func whenUnshared(change func() error) error {
	for tries := 0; ; tries++ {
		err := change()
		if tries == 100 || !(errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)) {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
}
