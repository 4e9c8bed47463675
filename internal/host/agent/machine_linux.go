package agent

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// eachLine gives visit the fields of a file's lines, until it returns false.
func eachLine(path string, visit func(fields []string) bool) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	for lines := bufio.NewScanner(file); lines.Scan(); {
		if fields := strings.Fields(lines.Text()); len(fields) >= 2 && !visit(fields) {
			return
		}
	}
}

func readMachine() (r reading) {
	eachLine("/proc/stat", func(fields []string) bool {
		// See proc_stat(5). The fields after steal are already counted in the first two.
		const idle, iowait, steal = 4, 5, 8
		for i := 1; i <= steal && i < len(fields); i++ {
			ticks, _ := strconv.ParseUint(fields[i], 10, 64)
			if r.ticks += ticks; i != idle && i != iowait {
				r.busyTicks += ticks
			}
		}
		return false
	})
	eachLine("/proc/meminfo", func(fields []string) bool {
		kB, _ := strconv.ParseInt(fields[1], 10, 64)
		switch fields[0] {
		case "MemTotal:":
			r.memory = kB << 10
		case "MemAvailable:":
			r.available = kB << 10
			return false
		}
		return true
	})
	return r
}

// dropCleanPages unmaps the pages of read-only files, which come back from the page cache if they are needed.
// A mapping with anonymous pages was written to, by a loader or a debugger, and is left alone.
func dropCleanPages() {
	var from, to uintptr
	readOnlyFile := false
	eachLine("/proc/self/smaps", func(fields []string) bool {
		switch name := fields[0]; {
		case !strings.HasSuffix(name, ":"):
			_, err := fmt.Sscanf(name, "%x-%x", &from, &to)
			readOnlyFile = err == nil && len(fields) > 5 && fields[5][0] == '/' && (fields[1] == "r-xp" || fields[1] == "r--p")
		case name == "Anonymous:" || name == "Swap:":
			readOnlyFile = readOnlyFile && fields[1] == "0"
		case name == "VmFlags:" && readOnlyFile: // a mapping's last line
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, from, to-from, unix.MADV_DONTNEED)
		}
		return true
	})
}
