package config

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Retention says how long what is over is kept. The default is forever, but for Characters.
type Retention struct {
	// History is for collections, instances, containers and visits.
	History Age `json:"history"`
	Audit   Age `json:"audit"`
	// Ended is for proxies that have ended. They are deleted with their saves, folders and history.
	Ended Age `json:"ended"`
	// Quickplay is how long a proxy that quick play made may sleep before it is ended.
	Quickplay Age `json:"quickplay"`
	// Characters is how long a character's save can be read after it has been replaced. Default 14d.
	Characters Age `json:"characters"`
}

func defaultRetention() Retention {
	return Retention{History: Forever, Audit: Forever, Ended: Forever, Quickplay: Forever, Characters: Age(14 * day)}
}

// Age is how long something is kept, written like 90d, 36h or forever.
type Age time.Duration

// Forever keeps everything.
const Forever Age = 0

const (
	day = 24 * time.Hour
	// minAge is well past the oldest history that the planner reads. It also refuses 6m that was meant as months.
	minAge  = time.Hour
	maxDays = 36500
)

// UnmarshalText reads an age. It refuses 0, which could mean either nothing or everything.
func (a *Age) UnmarshalText(text []byte) error {
	word := strings.ToLower(string(text))
	if word == "forever" {
		*a = Forever
		return nil
	}
	age, err := time.ParseDuration(word)
	if digits, ok := strings.CutSuffix(word, "d"); ok {
		var days uint64
		days, err = strconv.ParseUint(digits, 10, 16)
		age = time.Duration(days) * day
	}
	if err != nil || !strings.ContainsAny(word, "dh") || age < minAge || age > maxDays*day {
		return fmt.Errorf("%.40q is not an age from 1h to %dd; "+
			"write days or hours, such as 90d or 36h, or forever", text, maxDays)
	}
	*a = Age(age)
	return nil
}
