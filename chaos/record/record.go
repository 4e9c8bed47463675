// Package record is what a chaos run writes down: each call when it is made, and again when it is answered.
// Every process has a file of its own, and all share the machine's clock.
package record

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"
)

// Kind is what an entry is about.
type Kind string

// What games write.
const (
	Admit      Kind = "admit"       // Value is the player's save, and Max the instance's size; Detail is its realm
	Gone       Kind = "gone"        // the player is no longer in the game
	SavePlayer Kind = "save_player" // also a leave
	Load       Kind = "load"        // of the world's save
	Save       Kind = "save"        // replaces Revision
	Travel     Kind = "travel"
	Commit     Kind = "commit"   // a trade, or an item taken from a chest or put in it
	Crossing   Kind = "crossing" // a travel to another world
	Wake       Kind = "wake"     // a wrapped game found Value in the folder whose path is Detail
	Write      Kind = "write"    // a wrapped game replaced Detail in its folder with Value
)

// What bots and the run itself write.
const (
	HTTP       Kind = "http"
	Seat       Kind = "seat"        // a join under the SDK's retry rule; Detail is "full" if it waited for room
	Ousted     Kind = "ousted"      // the game threw the player out, or vanished
	Stop       Kind = "stop"        // a bot asked to archive Collection, or to end Proxy
	ReadPlayer Kind = "read_player" // a player's save, over REST
	Snapshot   Kind = "snapshot"    // the manager's copy of Proxy's folder held Value
	ReadFolder Kind = "read_folder" // the same, once every world was asleep
	Fault      Kind = "fault"       // has Instance if aimed at a game, and Proxy if that world's games misbehave
	Drain      Kind = "drain"       // Instance was given time enough for its last save
	Neighbour  Kind = "neighbour"   // what the fault Value must not keep from others; Detail is what it did
	Twins      Kind = "twins"       // Detail names what had several live collections or instances
	Ended      Kind = "ended"       // an instance's life, as the manager tells it; Value is its state, and Detail why
	Archived   Kind = "archived"    // Value is how Collection looked
	Items      Kind = "items"       // Value has every item of the realm, sorted, at one moment
	Round      Kind = "round"       // Value names its faults
	Settle     Kind = "settle"      // from a round's last fault until all was well; Detail is what was not
)

// Outcomes, besides a refusal's code. A call with none was never answered.
const (
	OK     = "ok"
	GaveUp = "gave_up"
	Failed = "failed"
	// An instance that has Ended is OK if it had been ready and was saved.
	NeverReady = "never_ready"
	Unsaved    = "unsaved"
)

// Entry is one call, or one thing that was seen.
type Entry struct {
	ID      string    `json:"id"`
	Kind    Kind      `json:"kind"`
	Call    time.Time `json:"call"`
	Return  time.Time `json:"return,omitzero"`
	Outcome string    `json:"outcome,omitempty"`

	Proxy      string `json:"proxy,omitempty"`
	Collection string `json:"collection,omitempty"`
	Instance   string `json:"instance,omitempty"`
	Player     string `json:"player,omitempty"`
	Ticket     string `json:"ticket,omitempty"`
	Visit      int64  `json:"visit,omitempty"`
	Max        int    `json:"max,omitempty"`
	Revision   int64  `json:"revision,omitempty"`
	// Value is unique to each save.
	Value  string `json:"value,omitempty"`
	Detail string `json:"detail,omitempty"`
}

// Log is one process's file. Each entry is one write, so a killed process loses none.
type Log struct {
	file *os.File
	name string
	last atomic.Int64
}

// Open starts a file in a folder.
func Open(dir, name string) (*Log, error) {
	file, err := os.OpenFile(filepath.Join(dir, name+".jsonl"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return &Log{file: file, name: name}, err
}

// Unique returns a word that no other call returns in this run.
func (l *Log) Unique() string { return fmt.Sprint(l.name, "/", l.last.Add(1)) }

// Begin writes a call that is about to be made.
func (l *Log) Begin(e Entry) *Entry {
	e.ID, e.Call = l.Unique(), time.Now()
	l.write(&e)
	return &e
}

// End writes a call again, with its outcome and whatever else has been filled in.
func (l *Log) End(e *Entry, outcome string) {
	e.Return, e.Outcome = time.Now(), outcome
	l.write(e)
}

// Note writes something that has happened.
func (l *Log) Note(e Entry) {
	e.ID, e.Call = l.Unique(), time.Now()
	e.Return, e.Outcome = e.Call, OK
	l.write(&e)
}

// Copy writes an entry that has its own times and outcome.
func (l *Log) Copy(e Entry) {
	e.ID = l.Unique()
	l.write(&e)
}

func (l *Log) write(e *Entry) {
	line, err := json.Marshal(e)
	if err == nil {
		_, err = l.file.Write(append(line, '\n'))
	}
	if err != nil {
		panic(err) // a record with a hole proves nothing
	}
}

// Read returns the entries of all files in a folder, in the order of their calls.
func Read(dir string) ([]Entry, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*.jsonl"))
	if err != nil {
		return nil, err
	}
	latest := map[string]Entry{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		// A kill can cut short only the last line, whose call was then not made or not answered.
		for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
			var e Entry
			if err := json.Unmarshal(line, &e); err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			latest[e.ID] = e
		}
	}
	return slices.SortedFunc(maps.Values(latest), func(a, b Entry) int {
		return cmp.Or(a.Call.Compare(b.Call), cmp.Compare(a.ID, b.ID))
	}), nil
}
