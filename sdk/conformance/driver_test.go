package conformance_test

import (
	"bufio"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/child"
)

// driver is a game, written on one SDK, that does what the test tells it. It has a player's half too.
// It dials CONTROL_PORT, where each line is words with tabs between them:
//
//	to it:   ID CALL ARGUMENT…
//	from it: ID ok VALUE…, or ID CODE, or for an event: - NAME VALUE…
type driver struct {
	conn  net.Conn
	calls int

	mu    sync.Mutex
	heard [][]string
}

func newDriver(conn net.Conn) *driver {
	d := &driver{conn: conn}
	go func() {
		lines := bufio.NewScanner(conn)
		lines.Buffer(nil, 16<<20)
		for lines.Scan() {
			d.mu.Lock()
			d.heard = append(d.heard, strings.Split(lines.Text(), "\t"))
			d.mu.Unlock()
		}
	}()
	return d
}

// take removes the first line that begins with these words, and returns the rest of it.
func (d *driver) take(words ...string) (rest []string, found bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for i, line := range d.heard {
		if len(line) >= len(words) && slices.Equal(line[:len(words)], words) {
			d.heard = slices.Delete(d.heard, i, i+1)
			return line[len(words):], true
		}
	}
	return nil, false
}

func (d *driver) await(t *testing.T, words ...string) []string {
	t.Helper()
	for deadline := time.Now().Add(child.Timeout); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if rest, found := d.take(words...); found {
			return rest
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	t.Fatalf("the driver did not say %q, but %.200q", words, d.heard)
	return nil
}

// event waits for one that begins with these words.
func (d *driver) event(t *testing.T, words ...string) []string {
	t.Helper()
	return d.await(t, append([]string{"-"}, words...)...)
}

// begin makes a call, and returns its id.
func (d *driver) begin(t *testing.T, call ...string) string {
	d.calls++
	_, err := fmt.Fprintf(d.conn, "%d\t%s\n", d.calls, strings.Join(call, "\t"))
	require.NoError(t, err)
	return strconv.Itoa(d.calls)
}

// finish returns the values of a call that must succeed.
func (d *driver) finish(t *testing.T, id string) []string {
	t.Helper()
	answer := d.await(t, id)
	require.Equal(t, "ok", answer[0])
	return answer[1:]
}

func (d *driver) ok(t *testing.T, call ...string) []string {
	t.Helper()
	return d.finish(t, d.begin(t, call...))
}

func (d *driver) gives(t *testing.T, want string, call ...string) {
	t.Helper()
	require.Equal(t, want, strings.Join(d.ok(t, call...), " "), "%.100q", call)
}

func (d *driver) refuses(t *testing.T, code string, call ...string) {
	t.Helper()
	require.Equal(t, []string{code}, d.await(t, d.begin(t, call...)), "%.100q", call)
}
