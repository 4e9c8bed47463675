package outbound

import (
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"
)

// StatusError is an answer other than 2xx.
type StatusError struct {
	Status int
	// RetryAfter is the wait that the answer asked for, or 0.
	RetryAfter time.Duration
}

func (e *StatusError) Error() string {
	if e.Status/100 == 3 {
		return fmt.Sprintf("it answered %d, and redirects are not followed", e.Status)
	}
	return fmt.Sprintf("it answered %d", e.Status)
}

// retryAfter reads seconds or a date. A date counts from the answer's own, since the two clocks may differ.
func retryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	if seconds, _ := strconv.ParseUint(value, 10, 64); seconds > 0 { // too many digits give the largest number
		return time.Duration(min(seconds, math.MaxInt32)) * time.Second
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if sent, err := http.ParseTime(header.Get("Date")); err == nil {
		now = sent
	}
	return max(until.Sub(now), 0)
}
