package gamequery

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"time"
)

// Steam's server queries, over UDP.
const (
	a2sHeader        = "\xff\xff\xff\xff"
	a2sInfoRequest   = a2sHeader + "TSource Engine Query\x00"
	a2sPlayerRequest = a2sHeader + "U"
	a2sChallenge     = a2sHeader + "A"
	a2sInfo          = a2sHeader + "I"
	a2sPlayers       = a2sHeader + "D"
	// a2sNoChallenge stands in for the challenge in a first request for the players.
	a2sNoChallenge = "\xff\xff\xff\xff"
)

const (
	maxChallenges = 3
	// namesTimeout is short because many servers never answer a request for their players.
	namesTimeout = time.Second
)

func askA2S(conn net.Conn) (Status, error) {
	info, err := a2sExchange(conn, a2sInfoRequest, "")
	if err != nil {
		return Status{}, err
	}
	players, bots, err := parseA2SInfo(info)
	if err != nil {
		return Status{}, err
	}
	status := Status{Players: players}
	// The list of names does not say which are bots.
	if players > 0 && bots == 0 {
		status.Names = askA2SNames(conn)
	}
	return status, nil
}

// askA2SNames returns nil unless the server lists its players in one packet. The count stands without them.
func askA2SNames(conn net.Conn) []string {
	if err := conn.SetDeadline(time.Now().Add(namesTimeout)); err != nil {
		return nil
	}
	answer, err := a2sExchange(conn, a2sPlayerRequest, a2sNoChallenge)
	if err != nil {
		return nil
	}
	return parseA2SNames(answer)
}

// a2sExchange sends a request, and again with each challenge that the server sets.
func a2sExchange(conn net.Conn, request, challenge string) ([]byte, error) {
	for range 1 + maxChallenges {
		answer, err := exchange(conn, []byte(request+challenge))
		next, challenged := bytes.CutPrefix(answer, []byte(a2sChallenge))
		if err != nil || !challenged {
			return answer, err
		}
		if len(next) < 4 {
			return nil, fmt.Errorf("%w: its challenge is cut short", errGarbled)
		}
		challenge = string(next[:4])
	}
	return nil, errors.New("the server answers every request with a new challenge")
}

// parseA2SInfo returns the number of people, and that of bots.
func parseA2SInfo(answer []byte) (players, bots int, err error) {
	rest, ok := bytes.CutPrefix(answer, []byte(a2sInfo))
	if !ok || len(rest) == 0 {
		return 0, 0, errGarbled
	}
	// After the protocol's number come the name, map, folder and game, and then the numbers.
	fields := bytes.SplitN(rest[1:], []byte{0}, 5)
	if len(fields) < 5 || len(fields[4]) < 5 {
		return 0, 0, errGarbled
	}
	numbers := fields[4] // the app's id in two bytes, players with bots, most players, bots
	all, bots := int(numbers[2]), int(numbers[4])
	return max(all-bots, 0), bots, nil
}

func parseA2SNames(answer []byte) (names []string) {
	rest, ok := bytes.CutPrefix(answer, []byte(a2sPlayers))
	if !ok || len(rest) == 0 {
		return nil
	}
	count, rest := rest[0], rest[1:]
	// Each entry is an index, a name, a score and a duration. Players who are still connecting have no entry.
	const afterName = 8
	for ; count > 0 && len(rest) > 0; count-- {
		name, after, _ := bytes.Cut(rest[1:], []byte{0})
		if len(after) < afterName {
			return nil
		}
		if len(name) > 0 {
			names = append(names, string(name))
		}
		rest = after[afterName:]
	}
	return names
}
