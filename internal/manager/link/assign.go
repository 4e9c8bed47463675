package link

import (
	"context"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// assign asks this link's container to start the further instances that are waiting for it.
func (s *session) assign() {
	build, container := s.row.Build, s.row.Container.ID
	if build.InstancesPerContainer <= 1 {
		return
	}
	waiting, err := s.store.InstancesAssign(context.Background(), s.fence.InstanceID, s.fence.Link, container)
	s.report(err, "assign further instances")
	for _, i := range waiting {
		if i.Mapped {
			for name, port := range build.Packed().Ports {
				i.Ports[name] = port.Number
			}
		}
		s.reply(wire.Assign{
			Header: wire.Header{Type: "assign"},
			Assignment: wire.Assignment{
				URL: s.URL, Token: s.Tokens.Mint(i.ID, container), InstanceID: i.ID, Map: i.Map,
			},
			Ports: build.SlotPorts(i.Ports, i.Slot),
		})
	}
}
