package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/worldtree/worldtree/providers"
)

// Check looks at the folder, each build's program and the range of ports.
func (r *Runner) Check(_ context.Context, builds []providers.Build) []providers.Finding {
	findings := []providers.Finding{r.checkDir()}
	for _, b := range builds {
		if len(b.Command) > 0 {
			findings = append(findings, r.checkProgram(b))
		}
	}
	return append(findings, r.checkPorts(builds))
}

func (r *Runner) checkDir() providers.Finding {
	for _, folder := range folders {
		file, err := os.CreateTemp(r.dir.path(folder), "check-")
		if err == nil {
			err = errors.Join(file.Close(), os.RemoveAll(file.Name()))
		}
		if err != nil {
			return providers.Finding{Level: providers.Fault, Subject: "dir", Detail: err.Error(), Remedy: "give the provider a dir that this user can write to"}
		}
	}
	return providers.Finding{Level: providers.OK, Subject: "dir", Detail: r.dir.root + " is writable"}
}

func (r *Runner) checkProgram(b providers.Build) providers.Finding {
	f := providers.Finding{Level: providers.OK, Subject: "build " + b.Name, Detail: fmt.Sprintf("program %q was found", b.Command[0])}
	if err := r.FindProgram(b); err != nil {
		f.Level, f.Detail, f.Remedy = providers.Fault, err.Error(), "correct the build's command"
		if cut := strings.LastIndex(f.Detail, "; "); cut >= 0 {
			f.Detail, f.Remedy = f.Detail[:cut], f.Detail[cut+2:]
		}
	}
	return f
}

func (r *Runner) checkPorts(builds []providers.Build) providers.Finding {
	var widest providers.Build
	forSpares := 0
	for _, b := range builds {
		if len(b.Ports) > len(widest.Ports) {
			widest = b
		}
		if keepsSpares(b) {
			forSpares += b.Warm * len(b.Ports)
		}
	}
	low, high, needed := r.options.PortLow, r.options.PortHigh, forSpares+len(widest.Ports)
	usable := 0
	for port := low; port <= high && usable < needed; port++ {
		if r.claimed(port) || r.free(port, "tcpudp") {
			usable++
		}
	}
	f := providers.Finding{Subject: "ports", Remedy: "widen the provider's ports"}
	has := fmt.Sprintf("%d-%d has %d ports that no other program holds", low, high, usable)
	switch {
	case usable < len(widest.Ports):
		f.Level, f.Detail = providers.Fault, fmt.Sprintf("%s, and a container of build %s needs %d", has, widest.Name, len(widest.Ports))
	case usable < needed:
		f.Level, f.Detail = providers.Warning, fmt.Sprintf("%s, and the spares and one more container need %d", has, needed)
		f.Remedy += ", or lower warm"
	default:
		f.Level, f.Detail, f.Remedy = providers.OK, fmt.Sprintf("%d-%d has room for the spares and a container of any build", low, high), ""
	}
	return f
}
