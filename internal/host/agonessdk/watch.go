package agonessdk

import (
	"context"
	"crypto/sha1"
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/worldtree/worldtree/internal/host/agonessdk/sdkpb"
)

func upgrades(r *http.Request) bool {
	return strings.EqualFold(r.Header.Get("Upgrade"), "websocket")
}

func result(server *sdkpb.GameServer) []byte {
	return encode(map[string]any{"result": asJSON(server)})
}

// restWatch sends each change as a line, or as a message if the client asks for a WebSocket.
func (s service) restWatch(w http.ResponseWriter, r *http.Request) {
	if upgrades(r) {
		s.socketWatch(w, r)
		return
	}
	// The server only notices a client leave once its body has been read.
	_, _ = io.Copy(io.Discard, io.LimitReader(r.Body, maxRequest))
	_ = s.watch(r.Context().Done(), func(server *sdkpb.GameServer) error {
		if _, err := w.Write(append(result(server), '\n')); err != nil {
			return err
		}
		return http.NewResponseController(w).Flush()
	})
}

func (s service) socketWatch(w http.ResponseWriter, r *http.Request) {
	// Unreal adds a made-up key after its library's own, and the WebSocket library here takes only
	// one that is well formed. So it gets a stand-in, and the client the answer to its first key.
	key, _, _ := strings.Cut(r.Header.Get("Sec-WebSocket-Key"), ",")
	r = r.Clone(r.Context())
	r.Header.Set("Sec-WebSocket-Key", base64.StdEncoding.EncodeToString(make([]byte, 16)))
	r.Header.Set("Sec-WebSocket-Version", "13")
	// fromGame has checked the Origin.
	conn, err := websocket.Accept(handshake{w, strings.TrimSpace(key)}, r,
		&websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return
	}
	defer conn.CloseNow()

	// The connection outlives the request's context by the grace, to deliver the last change.
	open, cancel := context.WithCancel(context.WithoutCancel(r.Context()))
	defer cancel()
	defer context.AfterFunc(r.Context(), func() { time.AfterFunc(stopGrace, cancel) })()
	watching, leave := context.WithCancel(r.Context())
	defer leave()
	go func() {
		defer leave()
		for {
			if _, _, err := conn.Read(open); err != nil {
				return
			}
		}
	}()
	err = s.watch(watching.Done(), func(server *sdkpb.GameServer) error {
		return conn.Write(open, websocket.MessageText, result(server))
	})
	if err == nil {
		conn.Close(websocket.StatusNormalClosure, "")
	}
}

// handshake answers a WebSocket upgrade for the key that the client really sent.
type handshake struct {
	http.ResponseWriter
	key string
}

func (h handshake) Unwrap() http.ResponseWriter { return h.ResponseWriter }

func (h handshake) WriteHeader(code int) {
	sum := sha1.Sum([]byte(h.key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11")) // RFC 6455, section 4.2.2.
	h.Header().Set("Sec-WebSocket-Accept", base64.StdEncoding.EncodeToString(sum[:]))
	h.ResponseWriter.WriteHeader(code)
}
