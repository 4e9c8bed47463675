package catalog

import (
	"context"
	"slices"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/postgres"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/providers"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Restriction is a way to keep players out of a world, by the key that sets it. Each needs tickets or the gateway.
type Restriction string

// The restrictions.
const (
	Unrestricted Restriction = ""
	Password     Restriction = "password"
	AllowList    Restriction = "allow_list"
	Bans         Restriction = "ban"
)

// restrictionsLock is shared by those who add a restriction, and taken alone by an apply that may undermine one.
const restrictionsLock = "restrictions"

// RestrictionOf names one that a proxy's own settings make, if any.
func RestrictionOf(hasPassword, allowList bool) Restriction {
	switch {
	case hasPassword:
		return Password
	case allowList:
		return AllowList
	}
	return Unrestricted
}

// CheckRestriction refuses to restrict a proxy whose players bring no ticket and pass no gateway. Call it in the
// transaction that adds the restriction.
func CheckRestriction(ctx context.Context, q *db.Queries, proxyID, profile string, r Restriction) error {
	if r == Unrestricted {
		return nil
	}
	if err := postgres.LockShared(ctx, q, restrictionsLock, ""); err != nil {
		return err
	}
	profiles, err := q.UnticketedProfiles(ctx)
	if err != nil {
		return err
	}
	running, err := q.BuildsRunning(ctx, proxyID)
	if slices.Contains(profiles, profile) || slices.ContainsFunc(running, providers.Build.Unguarded) {
		return world.Invalid(string(r), "cannot be enforced: profile %q runs a build with wrap, "+
			"whose players bring no ticket; give the build a gateway, or leave it out and keep players out with the "+
			"game's own settings", profile)
	}
	return err
}

// checkRestrictions refuses an apply that leaves a world with a restriction that nothing enforces.
// It comes after the apply's other locks, which those who share this one may be holding.
func (a *application) checkRestrictions(ctx context.Context) error {
	profiles, err := a.q.UnticketedProfiles(ctx)
	updated := slices.ContainsFunc(a.changes, func(c wire.Change) bool { return c.Action == "updated" })
	if err != nil || len(profiles) == 0 || !updated {
		return err
	}
	if err := postgres.Lock(ctx, a.q, restrictionsLock, ""); err != nil {
		return err
	}
	p, err := a.q.UnenforcedRestriction(ctx)
	if postgres.Missing(err) {
		return nil
	} else if err != nil {
		return err
	}
	has := map[Restriction]string{Password: "a password", AllowList: "an allow list", Unrestricted: "a ban"}
	return world.Refuse(wire.Invalid, "the world %q has %s, which could not be enforced: "+
		"its profile %q would run a build with wrap, whose players bring no ticket; "+
		"remove that first, or give the wrapped build a gateway or a profile of its own",
		p.Code, has[RestrictionOf(p.HasPassword, p.AllowList)], p.Profile)
}
