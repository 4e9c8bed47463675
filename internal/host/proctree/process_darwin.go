package proctree

import (
	"bytes"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

const stateStopped, stateZombie = 4, 5 // SSTOP and SZOMB in sys/proc.h

// inspect returns the zero entry if there is no such process.
func inspect(pid int) entry {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || pid == 0 {
		return entry{}
	}
	return entryOf(info)
}

func entryOf(info *unix.KinfoProc) entry {
	pid, started := int(info.Proc.P_pid), info.Proc.P_starttime.Nano()
	session, _ := unix.Getsid(pid)
	return entry{
		Process: Process{PID: pid, Birth: strconv.FormatInt(started, 10)},
		parent:  int(info.Eproc.Ppid), group: int(info.Eproc.Pgid), session: session,
		running: info.Proc.P_stat != stateZombie, started: started,
	}
}

func processes() (all []entry) {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range infos {
		if infos[i].Proc.P_pid != 0 {
			all = append(all, entryOf(&infos[i]))
		}
	}
	return all
}

func stopped(pid int) bool {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err != nil || info.Proc.P_stat == stateStopped
}

// hasVariable reads the process's arguments, which are followed by its environment.
func hasVariable(pid int, variable string) bool {
	block, _ := unix.SysctlRaw("kern.procargs2", pid)
	return bytes.Contains(block, []byte("\x00"+variable+"\x00"))
}

func printsTo(int, os.FileInfo) bool { return false }
