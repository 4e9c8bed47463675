package process

import "github.com/worldtree/worldtree/providers"

var _ providers.Gauge = (*Provider)(nil)
