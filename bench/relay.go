package main

import (
	"io"
	"net"
	"net/url"
	"sync/atomic"
)

// relay stands in front of a store and counts round trips: each time that a client sends after an answer.
type relay struct {
	url   string
	trips atomic.Int64
}

func (r *rig) relay(storeURL string) (*relay, error) { return r.relayOn("127.0.0.1", storeURL) }

func (r *rig) relayOn(ip, storeURL string) (*relay, error) {
	u, err := url.Parse(storeURL)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", ip+":0")
	if err != nil {
		return nil, err
	}
	r.Later(listener.Close)
	store := u.Host
	u.Host = listener.Addr().String()
	counted := &relay{url: u.String()}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go counted.forward(conn, store)
		}
	}()
	return counted, nil
}

func (r *relay) forward(client net.Conn, store string) {
	defer client.Close()
	server, err := net.Dial("tcp", store)
	if err != nil {
		return
	}
	defer server.Close()
	var asking atomic.Bool
	go func() {
		_, _ = io.Copy(client, io.TeeReader(server, tap(func() { asking.Store(false) })))
		client.Close()
	}()
	_, _ = io.Copy(server, io.TeeReader(client, tap(func() {
		if !asking.Swap(true) {
			r.trips.Add(1)
		}
	})))
}

// tap is called before bytes are passed on.
type tap func()

func (t tap) Write(p []byte) (int, error) {
	t()
	return len(p), nil
}
