package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/worldtree/worldtree/internal/host/folder"
	"github.com/worldtree/worldtree/internal/infra/disk"
	"github.com/worldtree/worldtree/providers"
)

const makeRoom = "make room for builds, worlds and logs"

// Check looks at the folder and its disk, each build's program and the range of ports.
func (r *Runner) Check(_ context.Context, builds []providers.Build) []providers.Finding {
	findings := []providers.Finding{r.checkDir()}
	if err := r.CheckSetAside(); err != nil {
		findings = append(findings, finding(providers.Warning, "folders", err, ""))
	}
	for _, b := range builds {
		if len(b.Command) > 0 {
			findings = append(findings, r.checkProgram(b))
		}
	}
	return append(findings, r.checkPorts(builds))
}

func (r *Runner) checkDir() providers.Finding {
	for _, name := range folders {
		file, err := os.CreateTemp(r.dir.path(name), "check-")
		if err == nil {
			_, err = file.WriteString("check")
			err = errors.Join(err, file.Close(), os.RemoveAll(file.Name()))
		}
		if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
			return finding(providers.Fault, "dir", fmt.Errorf("the disk of %s is full; %s", r.dir.root, makeRoom), "")
		} else if err != nil {
			return providers.Finding{
				Level: providers.Fault, Subject: "dir", Detail: err.Error(),
				Remedy: "give the provider a dir that this user can write to",
			}
		}
	}
	if err := r.CheckDisk(); err != nil {
		return finding(providers.Warning, "dir", err, "")
	}
	return providers.Finding{Level: providers.OK, Subject: "dir", Detail: r.dir.root + " is writable"}
}

// CheckDisk returns an error if the folder's disk is nearly full.
func (r *Runner) CheckDisk() error {
	if free, known := disk.Free(r.dir.root); known && free < disk.Low {
		return fmt.Errorf("the disk of %s has less than 1 GiB free; %s", r.dir.root, makeRoom)
	}
	return nil
}

// CheckSetAside returns an error if this machine holds work that a world has gone on without.
func (r *Runner) CheckSetAside() error {
	dir := r.dir.path(worldFolders, folder.SetAsideDir)
	if found, _ := os.ReadDir(dir); len(found) > 0 { // most machines have no such directory
		return fmt.Errorf("%s holds work that was never saved, such as %s; "+
			"upload what you want back, and delete it there", dir, found[0].Name())
	}
	return nil
}

func (r *Runner) checkProgram(b providers.Build) providers.Finding {
	if err := r.FindProgram(b); err != nil {
		return finding(providers.Fault, "build "+b.Name, err, "correct the build's command")
	}
	detail := fmt.Sprintf("program %q was found", b.Command[0])
	if hasPlaceholder(b.Command[0]) || hasPlaceholder(b.Dir) {
		detail = fmt.Sprintf("program %q is looked for at each start, when its placeholders are filled", b.Command[0])
	}
	return providers.Finding{Level: providers.OK, Subject: "build " + b.Name, Detail: detail}
}

// finding prefers the remedy with which the error ends.
func finding(level providers.Level, subject string, err error, remedy string) providers.Finding {
	f := providers.Finding{Level: level, Subject: subject, Detail: err.Error(), Remedy: remedy}
	if cut := strings.LastIndex(f.Detail, "; "); cut >= 0 {
		f.Detail, f.Remedy = f.Detail[:cut], f.Detail[cut+2:]
	}
	return f
}

func (r *Runner) checkPorts(builds []providers.Build) providers.Finding {
	var widest providers.Build
	forSpares := 0
	for _, b := range builds {
		if b.PortCount() > widest.PortCount() {
			widest = b
		}
		if keepsSpares(b) {
			forSpares += b.Warm * b.PortCount()
		}
	}
	low, high, needed := r.options.PortLow, r.options.PortHigh, forSpares+widest.PortCount()
	ours := func(port int, protocol string) bool { return r.claimed(port) || r.free(port, protocol) }
	scattered := slices.IndexFunc(builds, func(b providers.Build) bool {
		_, _, ok := r.portRange().assign(b, high, ours)
		return !ok
	})
	usable := 0
	for port := low; port <= high && usable < needed; port++ {
		if ours(port, "tcpudp") {
			usable++
		}
	}
	f := providers.Finding{Subject: "ports", Remedy: "widen the provider's ports"}
	has := fmt.Sprintf("%d-%d has %d ports that no other program holds", low, high, usable)
	switch {
	case usable < widest.PortCount():
		f.Level = providers.Fault
		f.Detail = fmt.Sprintf("%s, and a container of build %s needs %d", has, widest.Name, widest.PortCount())
	case scattered >= 0:
		f.Level = providers.Fault
		f.Detail = fmt.Sprintf("other programs hold too many of %d-%d%s", low, high, inARow(builds[scattered]))
	case usable < needed:
		f.Level = providers.Warning
		f.Detail = fmt.Sprintf("%s, and the spares and one more container need %d", has, needed)
		f.Remedy += ", or lower warm"
	default:
		f.Level, f.Remedy = providers.OK, ""
		f.Detail = fmt.Sprintf("%d-%d has room for the spares and a container of any build", low, high)
	}
	return f
}
