// Command player is the example server's client. With no world it lists them.
//
//	player [-lead PLAYERS] WORLD
//	player -follow CODE
package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"os/signal"
	"strings"

	"github.com/worldtree/worldtree/sdk/go/client"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

func main() {
	lead := flag.Int("lead", 0, "start a party, and join once it has so many `players`")
	follow := flag.String("follow", "", "join the party with this `code`, and go where its leader goes")
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt) // Seat then gives up its place
	err := run(ctx, flag.Arg(0), *lead, *follow)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, world string, lead int, follow string) (err error) {
	token := os.Getenv("PLAYER_TOKEN")
	c := client.New(cmp.Or(os.Getenv("WORLDTREE_URL"), "http://127.0.0.1:7400"), token)
	if world == "" && follow == "" {
		return list(ctx, c)
	}
	if token == "" {
		guest, err := c.Guest(ctx)
		if err != nil {
			return err
		}
		c = c.As(guest.Token)
	}
	if follow != "" {
		world, err = followParty(ctx, c, follow)
	} else if lead > 0 {
		err = gatherParty(ctx, c, lead)
	}
	if err != nil {
		return err
	}
	seat, err := c.Seat(ctx, world, wire.Join{Party: lead > 0}, func(queued wire.Joined) {
		fmt.Printf("waiting (%s), number %d in line\n", queued.Reason, queued.Position)
	})
	if err != nil {
		return err
	}
	typed := linesOf(os.Stdin)
	for address, ticket := seat.Connection.URL, seat.Ticket; address != "" && err == nil; {
		address, ticket, err = play(ctx, address, ticket, typed)
	}
	return err
}

func list(ctx context.Context, c *client.Client) error {
	for proxy, err := range c.Proxies(ctx, client.ProxyFilter{}) {
		if err != nil {
			return err
		}
		fmt.Printf("%s: %q, %s, %d playing\n", proxy.Code, proxy.Name, proxy.State, proxy.Players)
	}
	return nil
}

// play lasts for one game server, and returns the next one's address and ticket if the player travels.
func play(
	ctx context.Context, address, ticket string, typed <-chan string,
) (nextAddress, nextTicket string, err error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return "", "", err
	}
	defer conn.Close()
	fmt.Fprintln(conn, ticket) // if a write fails, so does the read
	var input <-chan string    // nil while an answer is due
	for heard := linesOf(conn); ; {
		select {
		case <-ctx.Done():
			return "", "", ctx.Err()
		case line, more := <-input:
			input = nil
			if !more {
				line = "quit"
			}
			fmt.Fprintln(conn, line)
		case line, more := <-heard:
			if !more {
				return "", "", errors.New("the connection dropped; join again to get your seat back")
			}
			if _, err := fmt.Sscanf(line, "travel %s %s", &nextAddress, &nextTicket); err == nil {
				return nextAddress, nextTicket, nil
			}
			fmt.Println(line)
			if strings.HasPrefix(line, "bye") {
				return "", "", nil
			}
			input = typed
		}
	}
}

func linesOf(r io.Reader) <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(r); scanner.Scan(); {
			lines <- scanner.Text()
		}
	}()
	return lines
}
