package proctree

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"golang.org/x/sys/windows"
)

// Detached keeps a process away from this one's console and its Ctrl-C.
func Detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}

// inspect returns the zero entry if there is no such process.
func inspect(pid int) entry {
	const access = windows.PROCESS_QUERY_LIMITED_INFORMATION | windows.SYNCHRONIZE
	handle, err := windows.OpenProcess(access, false, uint32(pid))
	if err != nil {
		return entry{}
	}
	defer windows.CloseHandle(handle)
	var created, exited, kernel, user windows.Filetime
	if err := windows.GetProcessTimes(handle, &created, &exited, &kernel, &user); err != nil {
		return entry{}
	}
	event, _ := windows.WaitForSingleObject(handle, 0)
	return entry{
		Process: Process{PID: pid, Birth: strconv.FormatInt(created.Nanoseconds(), 10)},
		running: event == uint32(windows.WAIT_TIMEOUT),
	}
}

// signalProcess kills the process and its children at once, since Windows has no signal that asks one to end.
func signalProcess(pid int, _ syscall.Signal) error {
	if output, err := exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(pid)).CombinedOutput(); err != nil {
		return fmt.Errorf("taskkill: %w: %s", err, output)
	}
	return nil
}

// Windows knows a process's children only while it runs, and does not show its environment.

func processes() []entry             { return nil }
func hasVariable(int, string) bool   { return false }
func printsTo(int, os.FileInfo) bool { return false }
