package handshake

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/worldtree/worldtree/internal/world"
)

// WebSocket is a browser's request for /WORLD/…, or for /WORLD/INSTANCE/….
type WebSocket struct {
	// World is a code, in lower case.
	World, Instance string
	// Request is what the game is sent: the rest of the path, no cookies, and the client's address.
	Request []byte
}

// ReadWebSocket reads the request that opens a WebSocket. Nothing may follow it before it is answered.
func ReadWebSocket(data []byte, client netip.Addr) (ws WebSocket, _ error) {
	const method = "GET /"
	end := bytes.Index(data, []byte("\r\n\r\n"))
	switch {
	case !strings.HasPrefix(method, string(data[:min(len(data), len(method))])):
		return ws, ErrForeign
	case end < 0:
		return ws, ErrShort
	}
	head := bufio.NewReader(bytes.NewReader(data))
	r, err := http.ReadRequest(head)
	if _, more := head.Peek(1); err != nil || more == nil || r.ContentLength != 0 ||
		!strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		return ws, ErrForeign
	}

	code, path, _ := strings.Cut(strings.TrimPrefix(r.URL.EscapedPath(), "/"), "/")
	ws.World = strings.ToLower(code)
	if instance, rest, _ := strings.Cut(path, "/"); world.IsID(instance) {
		ws.Instance, path = strings.ToLower(instance), rest
	}
	r.URL = &url.URL{RawPath: "/" + path, RawQuery: r.URL.RawQuery}
	r.URL.Path, _ = url.PathUnescape(r.URL.RawPath) // it was escaped just now
	for name := range r.Header {
		if name == "Cookie" || name == "Forwarded" || name == "X-Real-Ip" || strings.HasPrefix(name, "X-Forwarded-") {
			delete(r.Header, name)
		}
	}
	r.Header.Set("X-Forwarded-For", client.String())
	var request bytes.Buffer
	if r.Write(&request) != nil {
		return WebSocket{}, ErrForeign
	}
	ws.Request = request.Bytes()
	return ws, nil
}

// Upgraded returns nil if a game's answer to that request begins a WebSocket.
func Upgraded(answer []byte) error {
	const status = "HTTP/1.1 101"
	switch {
	case len(answer) < len(status):
		return ErrShort
	case string(answer[:len(status)]) != status:
		return ErrForeign
	}
	return nil
}

// HTTPRefusal answers a request with a status and a line of text.
func HTTPRefusal(status int, message string) []byte {
	return fmt.Appendf(nil, "HTTP/1.1 %d %s\r\nContent-Type: text/plain; charset=utf-8\r\n"+
		"X-Content-Type-Options: nosniff\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s\n",
		status, http.StatusText(status), len(message)+1, message)
}
