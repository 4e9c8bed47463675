package runner

import (
	"errors"
	"net"
	"strconv"
	"time"

	"github.com/worldtree/worldtree/internal/host/agonessdk"
)

// A connection to a sidecar's bell makes it read its record, and answer with its readiness.
// The assignment is only ever in the record, so another user who rings can neither give one nor learn one.

const ringTimeout = time.Second

type readiness byte

const (
	starting  readiness = 's'
	available readiness = 'a'
	// taken is a game that has reserved or allocated itself, or has its assignment.
	taken  readiness = 't'
	silent readiness = 0
)

func ring(port int) readiness {
	if port == 0 {
		return starting
	}
	conn, err := net.DialTimeout("tcp", "127.0.0.1:"+strconv.Itoa(port), ringTimeout)
	if err != nil {
		return silent
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(ringTimeout))
	var reply [1]byte
	if _, err := conn.Read(reply[:]); err != nil {
		return silent
	}
	return readiness(reply[0])
}

// answer lasts until the bell is closed.
func answer(bell net.Listener, server *agonessdk.Sidecar, read func() (record, error)) {
	assigned := false
	look := func() {
		if assigned {
			return
		}
		if rec, err := read(); err == nil && rec.Assignment != nil {
			server.Allocate(rec.Assignment.Values())
			assigned = true
		}
	}
	for look(); ; {
		conn, err := bell.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // out of files, for now
			time.Sleep(100 * time.Millisecond)
			continue
		}
		look()
		_, _ = conn.Write([]byte{byte(readinessOf(server))})
		_ = conn.Close()
	}
}

func readinessOf(server *agonessdk.Sidecar) readiness {
	select {
	case <-server.Ready():
	default:
		return starting
	}
	if server.Available() {
		return available
	}
	return taken
}
