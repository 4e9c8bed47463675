//go:build unix

package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/worldtree/worldtree/chaos/check"
	"github.com/worldtree/worldtree/chaos/record"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// report prints what each round cost and which promises were kept, and fails unless all were.
func report(out io.Writer, entries []record.Entry) (err error) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table,
		"\nROUND\tLASTED\tCALLS TO REPEAT\tSLOWEST JOIN\tSLOWEST SAVE\tBAD TICKETS\tTHROWN OUT\tSETTLED IN")
	counts := map[record.Kind]int{}
	for _, e := range entries {
		if e.Kind == record.Round {
			fmt.Fprintln(table, costOf(e, entries))
		}
		counts[e.Kind]++
	}
	err = table.Flush()
	fmt.Fprintf(out,
		"\n%d calls by players, %d joins, %d admissions, %d travels, %d saves of players and %d of worlds.\n"+
			"In the realm, %d commits and %d travels between worlds.\n\n",
		counts[record.HTTP], counts[record.Seat], counts[record.Admit], counts[record.Travel],
		counts[record.SavePlayer], counts[record.Save], counts[record.Commit], counts[record.Crossing])

	for n, promise := range check.Promises {
		breaches, verdict := promise.Breaches(entries), "kept  "
		if len(breaches) > 0 {
			verdict, err = "BROKEN", errors.Join(err, fmt.Errorf("promise %d was broken %d times", n+1, len(breaches)))
		}
		fmt.Fprintf(out, "%s  %d. %s\n", verdict, n+1, promise.Words)
		for _, breach := range breaches[:min(len(breaches), 10)] {
			fmt.Fprintf(out, "        %.900s\n", breach)
		}
	}
	if missing := check.Idle(entries); len(missing) > 0 {
		err = errors.Join(err, fmt.Errorf("the run proves nothing, since none of these succeeded: %v", missing))
	}
	return err
}

// costOf is a round's row. It counts what began during the round, but not the joins that waited for room or
// for an archive, nor the players who were told to go.
func costOf(round record.Entry, entries []record.Entry) string {
	var calls, repeats, badTickets, thrownOut int
	var join, save, settle time.Duration
	harmed, tickets := map[string]bool{}, map[string]bool{}
	for _, e := range entries {
		if e.Call.Before(round.Call) || e.Call.After(round.Return) {
			continue
		}
		switch took := e.Return.Sub(e.Call); {
		case e.Kind == record.HTTP:
			calls++
			if e.Outcome == record.Failed || e.Outcome == "429" || strings.HasPrefix(e.Outcome, "5") {
				repeats++
			}
		case e.Kind == record.Seat && e.Outcome == record.OK && e.Detail == "":
			join = max(join, took)
		case e.Kind == record.SavePlayer:
			save = max(save, took)
		case e.Kind == record.Admit:
			tickets[e.Ticket] = tickets[e.Ticket] || e.Outcome != string(wire.BadTicket)
		case e.Kind == record.Fault:
			harmed[e.Instance] = true
		case e.Kind == record.Ousted && harmed[e.Instance] &&
			!strings.HasPrefix(e.Detail, "evict") && !strings.HasPrefix(e.Detail, "drain"):
			thrownOut++
		case e.Kind == record.Settle:
			settle = took
		}
	}
	for _, good := range tickets {
		if !good {
			badTickets++
		}
	}
	return fmt.Sprintf("%s\t%.0f s\t%d of %d\t%.1f s\t%.1f s\t%d of %d\t%d\t%.1f s",
		round.Value, (round.Return.Sub(round.Call) - settle).Seconds(),
		repeats, calls, join.Seconds(), save.Seconds(), badTickets, len(tickets), thrownOut, settle.Seconds())
}
