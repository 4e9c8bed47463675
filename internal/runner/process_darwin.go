package runner

import (
	"bytes"
	"strconv"

	"golang.org/x/sys/unix"
)

const zombie = 5 // SZOMB in sys/proc.h

// inspect returns an empty birth if there is no such process. A zombie has one, and does not run.
func inspect(pid int) (birth string, running bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || pid == 0 {
		return "", false
	}
	return strconv.FormatInt(info.Proc.P_starttime.Nano(), 10), info.Proc.P_stat != zombie
}

func members() (all []member) {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range infos {
		if info := &infos[i]; info.Proc.P_stat != zombie {
			all = append(all, member{PID: int(info.Proc.P_pid), group: int(info.Eproc.Pgid), started: info.Proc.P_starttime.Nano()})
		}
	}
	return all
}

// carries reads the process's arguments, which are followed by its environment.
func carries(pid int, m mark) bool {
	block, _ := unix.SysctlRaw("kern.procargs2", pid)
	return bytes.Contains(block, []byte("\x00"+m.variable+"\x00"))
}
