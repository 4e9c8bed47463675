package main

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const connections = 64

// target is an HTTP server under load.
type target struct {
	address string
	// request appends the nth request. No n is used twice.
	request func(to []byte, n int) []byte
	// good judges an answer, and any other fails the case.
	good func(status int, body []byte) bool
	// supply, if set, readies the requests below n before they are timed.
	supply func(n int) error

	sent atomic.Int64
}

// burst is what one stretch of load measured.
type burst struct {
	perSecond float64
	// millis has the time of each call.
	millis samples
}

// drive sends count requests over the connections, as fast as they are answered or, given a rate, on that schedule.
// A paced call is timed from when it was due if its connection was still busy then, so that a stall is not hidden.
func (t *target) drive(count int, perSecond float64) (b burst, err error) {
	first := int(t.sent.Load())
	if t.supply != nil {
		if err := t.supply(first + count); err != nil {
			return b, err
		}
	}
	runtime.GC() // so that the load does not pay for what came before
	callers := make([]*caller, connections)
	for n := range callers {
		conn, err := net.Dial("tcp", t.address)
		if err != nil {
			return b, err
		}
		defer conn.Close()
		callers[n] = &caller{conn: conn, in: bufio.NewReaderSize(conn, 16<<10)}
		_ = conn.SetDeadline(time.Now().Add(2 * time.Minute)) // it cannot fail on an open TCP connection
	}

	b.millis = make(samples, count)
	errs, began := make([]error, connections), time.Now()
	var all sync.WaitGroup
	for c, caller := range callers {
		all.Go(func() {
			for errs[c] == nil {
				n := int(t.sent.Add(1)) - 1
				if n >= first+count {
					return
				}
				start := time.Now()
				if perSecond > 0 {
					due := began.Add(time.Duration(float64(n-first) / perSecond * float64(time.Second)))
					start = due
					if time.Until(due) > 0 {
						time.Sleep(time.Until(due))
						start = time.Now()
					}
				}
				errs[c] = caller.call(t, n)
				b.millis[n-first] = millis(time.Since(start))
			}
		})
	}
	all.Wait()
	t.sent.Store(int64(first + count))
	b.perSecond = float64(count) / time.Since(began).Seconds()
	return b, cmp.Or(errs...)
}

// caller speaks just enough HTTP/1.1 to cost little, since it shares the cores with what it measures.
type caller struct {
	conn      net.Conn
	in        *bufio.Reader
	out, body []byte
}

func (c *caller) call(t *target, n int) error {
	c.out = t.request(c.out[:0], n)
	if _, err := c.conn.Write(c.out); err != nil {
		return err
	}
	status, err := c.read()
	if err == nil && !t.good(status, c.body) {
		return fmt.Errorf("an answer was %d %.300s", status, c.body)
	}
	return err
}

var errHTTP = errors.New("an answer is not HTTP/1.1")

func (c *caller) read() (status int, err error) {
	line, err := c.in.ReadSlice('\n')
	if err != nil || len(line) < 12 {
		return 0, errors.Join(err, errHTTP)
	}
	status, _ = strconv.Atoi(string(line[9:12])) // 0 is no good status
	length := -1
	for len(line) > 2 {
		if line, err = c.in.ReadSlice('\n'); err != nil {
			return 0, err
		}
		if name, value, _ := bytes.Cut(line, []byte(":")); bytes.EqualFold(name, []byte("content-length")) {
			length, _ = strconv.Atoi(string(bytes.TrimSpace(value)))
		}
	}
	c.body = c.body[:0]
	if length >= 0 {
		return status, c.readBody(length, 0)
	}
	for size := int64(1); size > 0 && err == nil; { // it comes in chunks
		if line, err = c.in.ReadSlice('\n'); err == nil {
			size, err = strconv.ParseInt(string(bytes.TrimSpace(line)), 16, 32)
			err = errors.Join(err, c.readBody(int(size), 2))
		}
	}
	return status, err
}

// readBody adds n bytes to the body, and skips some more.
func (c *caller) readBody(n, skip int) error {
	data, err := c.in.Peek(n + skip)
	if err == nil {
		c.body = append(c.body, data[:n]...)
		_, err = c.in.Discard(n + skip)
	}
	return err
}

// post appends a request.
func post(to []byte, path, token, body string) []byte {
	to = append(append(to, "POST "...), path...)
	to = append(to, " HTTP/1.1\r\nHost: bench\r\nContent-Type: application/json\r\nAuthorization: Bearer "...)
	to = strconv.AppendInt(append(append(to, token...), "\r\nContent-Length: "...), int64(len(body)), 10)
	return append(append(to, "\r\n\r\n"...), body...)
}

// rate takes samples of about so long, each sized by the rate of the one before. A short warm-up comes first.
func (t *target) rate(length time.Duration) probe {
	last := 0.0
	return func() (float64, error) {
		if last == 0 {
			warm, err := t.drive(2000, 0)
			if err != nil {
				return 0, err
			}
			last = warm.perSecond
		}
		b, err := t.drive(int(last*length.Seconds()), 0)
		last = b.perSecond
		return last, err
	}
}

// follow is drive, and hands each answer to one of so many players. It returns how many finished a second.
func (t *target) follow(count, players int, next func(answer []byte) error) (float64, error) {
	answers, errs := make(chan []byte), make([]error, players)
	var all sync.WaitGroup
	for n := range players {
		all.Go(func() {
			for answer := range answers {
				errs[n] = cmp.Or(errs[n], next(answer))
			}
		})
	}
	good := t.good
	defer func() { t.good = good }()
	t.good = func(status int, body []byte) bool {
		ok := good(status, body)
		if ok {
			answers <- bytes.Clone(body)
		}
		return ok
	}
	calls, err := t.drive(count, 0)
	answered := time.Now()
	close(answers)
	all.Wait()
	seconds := float64(count)/calls.perSecond + time.Since(answered).Seconds()
	return float64(count) / seconds, cmp.Or(err, cmp.Or(errs...))
}
