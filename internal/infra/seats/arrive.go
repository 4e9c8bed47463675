package seats

import (
	"bytes"
	"cmp"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// arriveScript has the general join as a function, whose library costs nothing until it is called.
var arriveScript = proxyScript("local function join(arg)\n" + withLibrary("join") + "\nend\n" + source("arrive"))

// alone reports whether a request is one player's own plain join, which is all that arrive.lua takes.
func (r *Request) alone() bool {
	e := &r.Entry
	return len(e.Players) == 1 && e.By == e.Players[0].ID && e.Players[0].Character != nil && r.Claim == world.GroupClaim([]string{e.By}) &&
		e.Revision == r.Revision && e.Version == "" && e.Position == "" && !e.Party && !e.Travel &&
		r.With == "" && !r.NoQueue && r.Most == 0 && !r.Returning
}

// sharesScript reports whether two such requests to one proxy can be one run of the script.
func (r *Request) sharesScript(other *Request) bool {
	return r.AccessState == other.AccessState && r.Entry.HoldMS == other.Entry.HoldMS && r.Entry.Zone == other.Entry.Zone &&
		r.First == other.First && r.AskToQueue == other.AskToQueue && bytes.Equal(r.Zones, other.Zones)
}

func (r *Request) appendShared(args []any) []any {
	return append(args, r.Revision, r.Cap, r.Access, r.Entry.HoldMS, &r.Entry.Zone, &r.First, r.AskToQueue, []byte(r.Zones))
}

func (r *Request) appendOwn(args []any) []any {
	who, last := &r.Entry.Players[0], cmp.Or(r.Last, &unknown)
	return append(args, &who.ID, who.Character, &who.Ticket, &last.Zone, &last.Instance)
}

var unknown = Last{Zone: "?"}

// seatedAtOnce reads the line of a join that got its seat the short way.
func seatedAtOnce(r *Request, line string) (_ Answer, due, ok bool) {
	if line == "" || line[0] == '{' {
		return Answer{}, false, false
	}
	return Answer{Status: wire.StatusReady, By: r.Entry.By, Ticket: r.Entry.Players[0].Ticket, TTL: r.Entry.HoldMS, Offer: line[1:]}, line[0] == '!', true
}
