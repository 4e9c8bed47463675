package proctree

import (
	"errors"
	"os"
	"strconv"
	"syscall"
	"unsafe"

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
		started: created.Nanoseconds(),
		running: event == uint32(windows.WAIT_TIMEOUT),
	}
}

// signalProcess kills the process and its descendants at once, since Windows has no signal that asks any one to end.
func signalProcess(pid int, _ syscall.Signal) error {
	return eachOfTree(pid, windows.PROCESS_TERMINATE, func(h windows.Handle) error { return windows.TerminateProcess(h, 1) })
}

// eachOfTree opens a process and each of its descendants. It returns the first failure with one that still runs.
func eachOfTree(pid int, access uint32, use func(windows.Handle) error) (failure error) {
	all, err := runningProcesses()
	for _, e := range withDescendants(all, func(e entry) bool { return e.PID == pid }) {
		handle, err := windows.OpenProcess(access, false, uint32(e.PID))
		if err == nil {
			err = errors.Join(use(handle), windows.CloseHandle(handle))
		}
		if err != nil && failure == nil && e.Alive() {
			failure = err
		}
	}
	return errors.Join(err, failure)
}

func runningProcesses() (all []entry, _ error) {
	list, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil, err
	}
	defer windows.CloseHandle(list) //nolint:errcheck // it was only read
	row := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err := windows.Process32First(list, &row); err == nil; err = windows.Process32Next(list, &row) {
		e := inspect(int(row.ProcessID))
		// A process keeps the id of a parent that has ended, which a later one may have been given.
		if parent := inspect(int(row.ParentProcessID)); parent.running && parent.started <= e.started {
			e.parent = parent.PID
		}
		if e.running {
			all = append(all, e)
		}
	}
	return all, nil
}

// Windows knows a process's children only while it runs, and does not show its environment.

func processes() []entry             { return nil }
func hasVariable(int, string) bool   { return false }
func printsTo(int, os.FileInfo) bool { return false }
