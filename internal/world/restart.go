package world

import (
	"slices"
	"time"
	_ "time/tzdata" // an image may have no zones of its own

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// ClockTime is the layout of a time of day.
const ClockTime = "15:04"

// Restart is a profile's schedule of restarts.
type Restart struct {
	// At lists times of day, such as "04:00".
	At []string `json:"at"`
	// TimeZone is a name such as Europe/Berlin. Default UTC.
	TimeZone string `json:"time_zone"`
	// Warnings says how long before each the players are told. Default 10m and 1m.
	Warnings []wire.Duration `json:"warnings"`
	// Message is what they are told, with {in} for the time that is left.
	Message string `json:"message"`
}

// RestartStep is a warning or, with no time Left, a restart.
type RestartStep struct {
	At   time.Time
	Left time.Duration
	// StartedBefore spares the runs that began too late to have had every warning.
	StartedBefore time.Time
}

// Steps lists those that fall after one time and not after another, which is less than a day later, in order.
func (r Restart) Steps(after, until time.Time) (steps []RestartStep) {
	zone, err := time.LoadLocation(r.TimeZone)
	if err != nil { // it was checked when it was applied
		zone = time.UTC
	}
	lefts := append([]wire.Duration{0}, r.Warnings...)
	year, month, day := until.In(zone).Date()
	for _, text := range r.At {
		clock, _ := time.Parse(ClockTime, text)
		for offset := -1; offset <= 1; offset++ {
			restart := time.Date(year, month, day+offset, clock.Hour(), clock.Minute(), 0, 0, zone)
			for _, left := range lefts {
				if at := restart.Add(-left.Std()); at.After(after) && !at.After(until) {
					steps = append(steps, RestartStep{at, left.Std(), restart.Add(-slices.Max(lefts).Std())})
				}
			}
		}
	}
	slices.SortFunc(steps, func(a, b RestartStep) int { return a.At.Compare(b.At) })
	return steps
}
