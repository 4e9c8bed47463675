package rcon

import (
	"bytes"
	"context"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/worldtree/worldtree/internal/testkit/leaks"
	"github.com/worldtree/worldtree/internal/testkit/querytest"
	"github.com/worldtree/worldtree/providers"
)

func TestMain(m *testing.M) { leaks.Main(m) }

func TestAgreesWithAClientFromNPM(t *testing.T) {
	port := querytest.FreePort(t)
	address := "127.0.0.1:" + port
	querytest.Start(t, querytest.Server(t, providers.QueryA2S, querytest.FreePort(t), port, "secret")).Await("listening")

	// The long answer comes in two packets, and the second must not pass for the next command's.
	commands := []string{"echo forêt", "say nothing comes back", "echo " + strings.Repeat("x", 1200), "echo last"}
	var theirs []string
	querytest.Witness(t, &theirs, "rcon", port, append([]string{"secret"}, commands...)...)
	require.Equal(t, []string{"forêt", "", strings.Repeat("x", 1000), "last"}, theirs)
	ours, err := Run(t.Context(), address, "secret", commands...)
	require.NoError(t, err)
	require.Equal(t, theirs, ours)

	_, err = Run(t.Context(), address, "guess", "stop")
	require.ErrorIs(t, err, ErrWrongPassword)
	_, err = Run(t.Context(), address, "secret", "stop", strings.Repeat("x", maxCommand+1))
	require.ErrorContains(t, err, "at most 1446 bytes")

	ours, err = Run(t.Context(), address, "secret", "echo still here", "stop")
	require.ErrorIs(t, err, io.EOF)
	require.Equal(t, []string{"still here"}, ours)
}

// serve answers each packet with the next of answers, and resets the connection at the one after.
func serve(t *testing.T, answers ...[]byte) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		for _, answer := range answers {
			_, _ = readPacket(conn)
			_, _ = conn.Write(answer)
		}
		_, _ = readPacket(conn)
		_ = conn.(*net.TCPConn).SetLinger(0)
	}()
	return listener.Addr().String()
}

// sourceVerdict starts with the empty answer that Source servers send.
func sourceVerdict(id int32) []byte {
	return append(packet{id: signInID}.encode(), packet{id: id, kind: typeVerdict}.encode()...)
}

func TestSourceServer(t *testing.T) {
	address := serve(t, sourceVerdict(signInID), packet{id: signInID + 1, body: "ok"}.encode())
	answers, err := Run(t.Context(), address, "secret", "status", "quit")
	require.ErrorIs(t, err, io.EOF)
	require.Equal(t, []string{"ok"}, answers)

	_, err = Run(t.Context(), serve(t, sourceVerdict(refusedID)), "guess", "status")
	require.ErrorIs(t, err, ErrWrongPassword)
}

func TestFailuresAreNotTakenForAStop(t *testing.T) {
	_, err := Run(t.Context(), serve(t), "secret", "stop")
	require.ErrorContains(t, err, "hung up during sign-in")
	require.NotErrorIs(t, err, io.EOF)

	_, err = Run(t.Context(), serve(t, []byte("HTTP/1.1 400 Bad Request\r\n")), "secret", "stop")
	require.ErrorContains(t, err, "not the game's RCON port")

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = Run(ctx, serve(t, sourceVerdict(signInID), nil), "secret", "stop")
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.NotErrorIs(t, err, io.EOF)
}

func FuzzPacket(f *testing.F) {
	f.Add(sourceVerdict(refusedID))
	f.Add(packet{id: 2, body: "forêt"}.encode())
	f.Add([]byte("\xff\xff\xff\x7f\x01\x00\x00\x00\x00\x00\x00\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if read, err := readPacket(bytes.NewReader(data)); err == nil && len(read.body) < 4096 {
			again, err := readPacket(bytes.NewReader(read.encode()))
			require.NoError(t, err)
			require.Equal(t, read, again)
		}
	})
}
