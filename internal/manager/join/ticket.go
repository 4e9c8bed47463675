package join

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/binary"
	"time"
)

// A ticket is 143 random bits, and then the millisecond at which it was asked for. A place in the queue keeps
// the ticket of its first call, so any replica can tell how long its player has waited, and nothing is stored for that.
const (
	ticketSize = 24
	randomSize = 18
	// longestWait tells a time from the random bits of a ticket that an earlier program made.
	longestWait = 7 * 24 * time.Hour
)

func newTicket(now time.Time) string {
	var ticket [ticketSize]byte
	binary.BigEndian.PutUint64(ticket[ticketSize-8:], uint64(now.UnixMilli()))
	_, _ = rand.Read(ticket[:randomSize]) // never fails
	ticket[0] &= 0x7f                     // so that it begins with a letter, and no launcher takes it for a flag
	return base64.RawURLEncoding.EncodeToString(ticket[:])
}

// Waited returns the seconds since a ticket was first asked for, if it says when that was.
func Waited(ticket string, now time.Time) (seconds float64, known bool) {
	var raw [ticketSize]byte
	if len(ticket) != ticketSize/3*4 {
		return 0, false
	}
	if _, err := base64.RawURLEncoding.Decode(raw[:], []byte(ticket)); err != nil {
		return 0, false
	}
	clear(raw[:randomSize])
	waited := now.Sub(time.UnixMilli(int64(binary.BigEndian.Uint64(raw[ticketSize-8:]))))
	return max(waited, 0).Seconds(), waited.Abs() < longestWait
}
