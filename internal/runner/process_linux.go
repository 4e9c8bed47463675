package runner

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

func procPath(pid int, file string) string { return "/proc/" + strconv.Itoa(pid) + "/" + file }

// inspect returns an empty birth if there is no such process. A zombie has one, and does not run.
func inspect(pid int) (birth string, running bool) {
	m, running := stat(pid)
	if m.PID == 0 {
		return "", false
	}
	return bootID() + "/" + strconv.FormatInt(m.started, 10), running
}

func stat(pid int) (m member, running bool) {
	// The fields of proc_pid_stat(5), counted from the one after the name, which may hold anything.
	const state, group, threads, started = 0, 2, 17, 19
	data, _ := os.ReadFile(procPath(pid, "stat"))
	fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	if len(fields) <= started {
		return member{}, false
	}
	m.PID = pid
	m.group, _ = strconv.Atoi(fields[group])
	m.started, _ = strconv.ParseInt(fields[started], 10, 64)
	// A process shows as a zombie once its first thread has ended, while others may still hold its ports.
	left, _ := strconv.Atoi(fields[threads])
	return m, (fields[state] != "Z" && fields[state] != "X") || left > 1
}

func members() (all []member) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if m, running := stat(pid); running {
				all = append(all, m)
			}
		}
	}
	return all
}

// carries looks at the output first, as the environment cannot be read in the middle of an exec.
func carries(pid int, m mark) bool {
	if output, err := os.Readlink(procPath(pid, "fd/1")); err == nil && strings.HasSuffix(output, ".log") {
		theirs, theirErr := os.Stat(output)
		ours, ourErr := os.Stat(m.log)
		if theirErr == nil && ourErr == nil && os.SameFile(theirs, ours) {
			return true
		}
	}
	environment, _ := os.ReadFile(procPath(pid, "environ"))
	return slices.Contains(strings.Split(string(environment), "\x00"), m.variable)
}
