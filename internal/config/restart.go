package config

import (
	"cmp"
	"time"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const maxRestartWarning = time.Hour

func completeRestart(r *report, path string, s *world.Restart) {
	if s == nil {
		return
	}
	if len(s.At) == 0 {
		r.add(path+".at", `is missing; list times of day, such as ["04:00"]`)
	}
	for i, text := range s.At {
		if _, err := time.Parse(world.ClockTime, text); err != nil {
			r.add(item(path+".at", i), `%.40q is not a time of day; write hours and minutes, such as "16:30"`, text)
		}
	}
	s.TimeZone = cmp.Or(s.TimeZone, "UTC")
	// Local would differ between replicas.
	if _, err := time.LoadLocation(s.TimeZone); err != nil || s.TimeZone == "Local" {
		r.add(path+".time_zone", "%.60q is not a time zone; write one such as UTC or Europe/Berlin", s.TimeZone)
	}
	if !r.given(path + ".warnings") {
		s.Warnings = []wire.Duration{wire.Duration(10 * time.Minute), wire.Duration(time.Minute)}
	}
	for i, left := range s.Warnings {
		if left.Std() < time.Second || left.Std() > maxRestartWarning {
			r.add(item(path+".warnings", i), "is %s; it must be from 1s to 1h", left.Std())
		}
	}
	s.Message = cmp.Or(s.Message, "This world restarts in {in}.")
	r.refusal(path, world.CheckText("message", s.Message, world.MaxMessage))
}
