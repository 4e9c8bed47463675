//go:build unix

package game

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/coder/websocket"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// The maps of a greedy game, which say what it does.
const (
	// Flood keeps 16 saves of 3.8 MiB under way.
	Flood = "flood"
	// Unread sends 200 saves of 6 MiB, and reads nothing.
	Unread = "unread"
)

// EnvReplica is the URL of the replica that an Unread game dials.
// The run's relays would slow it to what PostgreSQL can store.
const EnvReplica = "CHAOS_REPLICA"

// GreedFile exists for as long as the games of a map are to send saves. A drain would not stop them.
func GreedFile(dir, gameMap string) string { return filepath.Join(dir, gameMap+".greed") }

// runGreedy speaks the link itself, since the SDK always reads. It goes on until its provider ends it.
func runGreedy() error {
	published, err := Card{Kind: Greedy, Instance: os.Getenv(wire.KeyInstance)}.publish()
	if err != nil {
		return err
	}
	defer published.Close()
	url := os.Getenv(wire.KeyURL)
	if os.Getenv(wire.KeyMap) == Unread {
		url = os.Getenv(EnvReplica)
	}
	options := &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + os.Getenv(wire.KeyToken)}}}
	for ; ; time.Sleep(time.Second) {
		if link, _, err := websocket.Dial(noDeadline, url+"/v1/link", options); err == nil {
			fmt.Println("the link ended:", overload(link, os.Getenv(wire.KeyMap) == Flood))
		}
	}
}

func overload(link *websocket.Conn, reads bool) error {
	ctx, cancel := context.WithCancelCause(noDeadline)
	defer cancel(nil)
	defer link.CloseNow()
	send := func(message []byte) {
		if err := link.Write(ctx, websocket.MessageText, message); err != nil {
			cancel(err)
		}
	}
	send([]byte(`{"type":"hello","players":[]}`))
	send([]byte(`{"type":"ready"}`))

	size, unanswered := 6<<20, make(chan struct{}, 200)
	if reads {
		size, unanswered = 3891<<10, make(chan struct{}, 16)
		go func() { cancel(readAnswers(ctx, link, unanswered)) }()
	}
	data, heartbeats := noise(size), time.Tick(time.Second)
	var save []byte
	for {
		room := unanswered
		if _, err := os.Stat(GreedFile(os.Getenv(EnvDir), os.Getenv(wire.KeyMap))); err != nil {
			room = nil
		}
		select {
		case room <- struct{}{}:
			save = fmt.Appendf(save[:0], `{"type":"save","id":1,"scope":"zone","key":%q,"revision":0,"data":"%s"}`,
				rand.Text(), data)
			send(save)
		case <-heartbeats:
			send([]byte(`{"type":"heartbeat","players":[]}`))
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// noise is text that does not compress, so that storing it takes longer than sending it.
func noise(size int) string {
	raw := make([]byte, base64.StdEncoding.DecodedLen(size))
	rand.Read(raw)
	return base64.StdEncoding.EncodeToString(raw)
}

// readAnswers makes room for another save with each answer, whether that is a yes or a no.
func readAnswers(ctx context.Context, link *websocket.Conn, unanswered <-chan struct{}) error {
	for {
		_, text, err := link.Read(ctx)
		if err != nil {
			return err
		}
		var answer wire.Header
		if json.Unmarshal(text, &answer) == nil && answer.ID != nil {
			<-unanswered
		}
	}
}
