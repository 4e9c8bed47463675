package runner

import (
	"errors"
	"net"
	"strconv"
	"time"

	"github.com/worldtree/worldtree/internal/host/agonessdk"
)

// A connection to a sidecar's control port makes it read its record, and answer with one byte of readiness.
// The assignment is only ever in the record, so another user who connects can neither give one nor learn one.

const controlTimeout = time.Second

type readiness byte

const (
	starting  readiness = 's'
	available readiness = 'a'
	// taken is a game that has reserved or allocated itself, or has its assignment.
	taken       readiness = 't'
	unreachable readiness = 0
)

// pollSidecar makes a sidecar look for its assignment, and returns its readiness.
func pollSidecar(port int) readiness {
	if port == 0 {
		return starting
	}
	conn, err := net.DialTimeout("tcp", "127.0.0.1:"+strconv.Itoa(port), controlTimeout)
	if err != nil {
		return unreachable
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(controlTimeout))
	var reply [1]byte
	if _, err := conn.Read(reply[:]); err != nil {
		return unreachable
	}
	return readiness(reply[0])
}

// serveControl answers pollSidecar until the listener is closed.
func serveControl(listener net.Listener, server *agonessdk.Sidecar, read func() (record, error)) {
	assigned := false
	checkAssignment := func() {
		if assigned {
			return
		}
		if rec, err := read(); err == nil && rec.Assignment != nil {
			server.Allocate(rec.Assignment.Values())
			assigned = true
		}
	}
	checkAssignment()
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // out of file descriptors, for now
			time.Sleep(100 * time.Millisecond)
			continue
		}
		checkAssignment()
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
