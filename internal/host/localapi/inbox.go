package localapi

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"sync"

	"github.com/worldtree/worldtree/internal/infra/socket"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// maxUnread is how many bytes may wait before further messages are lost, but for those that the game must act on.
const maxUnread = 4 << 20

var resync = wire.Header{Type: "resync"}

// inbox is the messages that the game has not said that it has. They are numbered from 1, which is `start`.
type inbox struct {
	mu    sync.Mutex
	items []json.RawMessage
	bytes int
	// dropped counts those before items, and given those that the game has been sent.
	dropped, given int64
	opened         bool
	arrived        chan struct{} // closed and replaced by each message
}

// open puts `start` before whatever has come since the link opened.
func (in *inbox) open(start wire.Start) {
	in.mu.Lock()
	defer in.mu.Unlock()
	frame := socket.Encode(start)
	in.items, in.bytes, in.opened = slices.Insert(in.items, 0, frame), in.bytes+len(frame), true
	in.wake()
}

func (in *inbox) wake() {
	close(in.arrived)
	in.arrived = make(chan struct{})
}

// tell adds a message that is never lost.
func (in *inbox) tell(message any) { in.add("", socket.Encode(message)) }

func (in *inbox) add(kind string, frame []byte) {
	in.mu.Lock()
	defer in.mu.Unlock()
	needed := kind == "" || kind == "evict"
	if !needed && in.bytes+len(frame) > maxUnread {
		if kind != "changed" {
			return
		}
		frame, needed = socket.Encode(resync), true
	}
	if needed { // a repeat takes the place of one that has not been sent, which bounds these too
		sent := int(in.given - in.dropped)
		same := func(other json.RawMessage) bool { return bytes.Equal(other, frame) }
		if at := slices.IndexFunc(in.items[sent:], same); at >= 0 {
			in.items, in.bytes = slices.Delete(in.items, sent+at, sent+at+1), in.bytes-len(frame)
		}
	}
	in.items, in.bytes = append(in.items, frame), in.bytes+len(frame)
	in.wake()
}

// read forgets the messages up to after, and returns the rest, once there are any or ctx has ended.
func (in *inbox) read(ctx context.Context, after int64) (items []json.RawMessage, next int64, _ error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if after < 0 || after > in.given {
		return nil, 0, world.Invalid("after", "is not a number that this API has given; send the last next, or 0 at first")
	}
	for ; in.dropped < after; in.dropped++ {
		in.bytes -= len(in.items[0])
		in.items[0], in.items = nil, in.items[1:]
	}
	for (len(in.items) == 0 || !in.opened) && ctx.Err() == nil {
		arrived := in.arrived
		in.mu.Unlock()
		select {
		case <-arrived:
		case <-ctx.Done():
		}
		in.mu.Lock()
	}
	items = []json.RawMessage{}
	if in.opened {
		items = append(items, in.items...)
	}
	in.given = in.dropped + int64(len(items))
	return items, in.given, nil
}

// sent is the number of the last message that the game has been sent.
func (in *inbox) sent() int64 {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.given
}
