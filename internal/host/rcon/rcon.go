// Package rcon sends commands to a game's remote console, in the protocol of Source and Minecraft servers.
package rcon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
)

// ErrWrongPassword is the server's refusal to sign in.
var ErrWrongPassword = errors.New("the game refused the password: give it {rcon.password} as its RCON password")

// Run signs in, sends each command in turn and waits for its answer, until ctx ends. With an error it returns the
// answers so far. The error wraps io.EOF if the server hung up on a command, as it may when told to stop.
// Of an answer that the server splits into packets, at about 4 KB, only the first is returned.
func Run(ctx context.Context, address, password string, commands ...string) (answers []string, err error) {
	answers, err = run(ctx, address, password, commands)
	if err == nil {
		return answers, nil
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("no answer: %w", ctx.Err())
	}
	return answers, fmt.Errorf("RCON at %s: %w", address, err)
}

func run(ctx context.Context, address, password string, commands []string) (answers []string, err error) {
	for _, command := range commands {
		if len(command) > maxCommand || strings.Contains(command, "\x00") {
			return nil, fmt.Errorf("a command must be at most %d bytes, with no NUL", maxCommand)
		}
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	defer stop()

	if err := signIn(conn, password); err != nil {
		return nil, err
	}
	for i, command := range commands {
		answer, err := execute(conn, signInID+1+int32(i), command)
		if err != nil {
			return answers, err
		}
		answers = append(answers, answer)
	}
	return answers, nil
}

func signIn(conn io.ReadWriter, password string) error {
	// Source servers send an empty answer before their verdict.
	verdict, err := roundTrip(conn, packet{signInID, typeSignIn, password}, func(p packet) bool {
		return p.kind == typeVerdict || p.id == refusedID
	})
	switch {
	case errors.Is(err, io.EOF):
		// No command was sent, so this must not pass for a server that obeyed one and stopped.
		return errors.New("the game hung up during sign-in: check its RCON port and password")
	case err == nil && verdict.id == refusedID:
		return ErrWrongPassword
	}
	return err
}

// execute skips packets with other ids, which are the rest of an earlier answer or a server's chat.
func execute(conn io.ReadWriter, id int32, command string) (string, error) {
	answer, err := roundTrip(conn, packet{id, typeCommand, command}, func(p packet) bool { return p.id == id })
	return answer.body, err
}

// roundTrip sends a request, and returns the first packet that is wanted.
func roundTrip(conn io.ReadWriter, request packet, wanted func(packet) bool) (packet, error) {
	// Minecraft takes each read for one packet, so a request is one write and the next waits for its answer.
	if _, err := conn.Write(request.encode()); err != nil {
		return packet{}, err
	}
	for {
		if answer, err := readPacket(conn); err != nil || wanted(answer) {
			return answer, err
		}
	}
}
