// Package process is the provider that runs games as processes on the manager's machine.
// They outlive the manager, and the next one finds them again.
package process

import (
	"github.com/worldtree/worldtree/internal/host/runner"
	"github.com/worldtree/worldtree/providers"
)

// Options configure a Provider. All but Bind, JSONLogs and FolderCache are required.
type Options struct {
	// Installation marks the containers that are this provider's to list and stop.
	Installation string
	// Dir holds the state and the logs. Managers on one machine may share it.
	Dir string
	// Host is where players reach this machine.
	Host string
	// Bind is the IP address that games listen on.
	// If it is empty, that is loopback if Host is, and otherwise every address.
	Bind string
	// PortLow and PortHigh bound, inclusively, the ports given to games.
	PortLow, PortHigh int
	// JSONLogs also writes each game's output as JSON lines.
	JSONLogs bool
	// FolderCache is how many bytes worlds' folders may take. 0 means providers.DefaultFolderCache.
	FolderCache int64
}

// Provider implements providers.Provider, Watcher, LogReader, Preparer, Checker and Gauge.
// Its Place identifies the machine and Dir, which replicas that share a provider must agree on.
type Provider struct{ *runner.Runner }

var _ interface {
	providers.Provider
	providers.Watcher
	providers.LogReader
	providers.LogFollower
	providers.Preparer
	providers.Checker
	providers.Gauge
} = (*Provider)(nil)

// New opens or makes o.Dir. It starts and stops nothing.
func New(o Options) (*Provider, error) {
	r, err := runner.New(runner.Options{
		Installation: o.Installation, Dir: o.Dir, Host: o.Host, Bind: o.Bind, PortLow: o.PortLow, PortHigh: o.PortHigh,
		JSONLogs: o.JSONLogs, FolderCache: o.FolderCache,
	})
	if err != nil {
		return nil, err
	}
	return &Provider{r}, nil
}

// Fits accepts a build that has a command and no archive.
func (p *Provider) Fits(b providers.Build) bool {
	return len(b.Command) > 0 && b.Archive == nil
}
