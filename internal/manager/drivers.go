package manager

import (
	"fmt"
	"slices"
	"strings"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/providers"
)

// Drivers are those that the binary's main gave to worldtree.Main.
type Drivers []providers.Driver

func (d Drivers) find(name string) (providers.Driver, error) {
	var names []string
	for _, driver := range d {
		names = append(names, driver.Name)
	}
	switch i := slices.Index(names, name); {
	case len(d) == 0:
		return providers.Driver{}, fmt.Errorf("this binary has no driver %q, nor any other; "+
			"run the binary whose main passes it to worldtree.Main (see docs/providers/custom.md)", name)
	case i < 0:
		return providers.Driver{}, fmt.Errorf("this binary has no driver %q; "+
			"choose from %s, or pass it to worldtree.Main", name, strings.Join(names, ", "))
	case slices.Contains(names[i+1:], name):
		return providers.Driver{}, fmt.Errorf("this binary has two drivers called %q; rename one in its main", name)
	default:
		return d[i], nil
	}
}

// check refuses a configuration that names a driver which the binary lacks.
func (d Drivers) check(configured []config.Provider) error {
	for _, c := range configured {
		if c.Kind != config.KindCustom {
			continue
		}
		if _, err := d.find(c.Driver); err != nil {
			return fmt.Errorf("provider %s: %w", c.Name, err)
		}
	}
	return nil
}
