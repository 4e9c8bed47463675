package api

import "github.com/worldtree/worldtree/internal/infra/metrics"

var (
	classLabels = [classes]string{
		"reads", "writes", "pages", "joins", "waiting_calls", "event_sockets", "links", "transfers",
	}
	tierLabels = [tiers]string{"anonymous", "players", "staff", "machines"}
)

func (l *load) measure(s metrics.Scrape) {
	const shed = "Calls that were turned away, or not let wait, for lack of room."
	for kind, class := range classLabels {
		s.Gauge("load_limit", "How much of a class each kind of caller may hold.", int(l.limits[kind]), "class", class)
		s.Counter("shed_total", shed, l.shed[kind].Load(), "class", class)
		for t, caller := range tierLabels {
			s.Gauge("load", "Calls under way and sockets open, as the limits count them.",
				int(l.held[kind][t].Load()), "class", class, "caller", caller)
		}
	}
	s.Counter("shed_total", shed, l.shedByPlayer.Load(), "class", "calls_per_player")
}
