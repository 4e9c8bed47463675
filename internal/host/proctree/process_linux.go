package proctree

import (
	"bytes"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// bootID is part of a birth, since start times count from boot.
var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
})

// The fields of proc_pid_stat(5), counted from the one after the name, which may hold anything.
const statState, statParent, statGroup, statSession, statThreads, statStarted = 0, 1, 2, 3, 17, 19

func procPath(pid int, file string) string { return "/proc/" + strconv.Itoa(pid) + "/" + file }

// readStat returns nil if the process or thread is gone.
func readStat(path string) []string {
	data, _ := os.ReadFile(path)
	if fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:])); len(fields) > statStarted {
		return fields
	}
	return nil
}

// inspect returns the zero entry if there is no such process.
func inspect(pid int) (e entry) {
	fields := readStat(procPath(pid, "stat"))
	if fields == nil {
		return e
	}
	e.Process = Process{PID: pid, Birth: bootID() + "/" + fields[statStarted]}
	e.parent, _ = strconv.Atoi(fields[statParent])
	e.group, _ = strconv.Atoi(fields[statGroup])
	e.session, _ = strconv.Atoi(fields[statSession])
	e.started, _ = strconv.ParseInt(fields[statStarted], 10, 64)
	// A process shows as a zombie once its first thread has ended, while others may still hold its ports.
	threads, _ := strconv.Atoi(fields[statThreads])
	e.running = !strings.Contains("ZX", fields[statState]) || threads > 1
	return e
}

func processes() (all []entry) {
	names, _ := os.ReadDir("/proc")
	for _, name := range names {
		if pid, err := strconv.Atoi(name.Name()); err == nil {
			if e := inspect(pid); e.PID != 0 {
				all = append(all, e)
			}
		}
	}
	return all
}

// stopped reports whether no thread of the process can run.
func stopped(pid int) bool {
	threads, _ := os.ReadDir(procPath(pid, "task"))
	return !slices.ContainsFunc(threads, func(thread os.DirEntry) bool {
		fields := readStat(procPath(pid, "task/"+thread.Name()+"/stat"))
		return fields != nil && !strings.Contains("TtZX", fields[statState])
	})
}

func hasVariable(pid int, variable string) bool {
	environment, _ := os.ReadFile(procPath(pid, "environ"))
	return slices.Contains(strings.Split(string(environment), "\x00"), variable)
}

// printsTo compares names first, so that it never stats an unrelated process's file.
func printsTo(pid int, file os.FileInfo) bool {
	output, err := os.Readlink(procPath(pid, "fd/1"))
	if err != nil || !strings.HasSuffix(output, "/"+file.Name()) {
		return false
	}
	theirs, err := os.Stat(output)
	return err == nil && os.SameFile(theirs, file)
}
