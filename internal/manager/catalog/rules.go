package catalog

import (
	"cmp"
	"context"
	"strconv"

	"github.com/worldtree/worldtree/db"
	"github.com/worldtree/worldtree/internal/infra/auth"
	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

const (
	maxRules  = 10_000
	maxReason = 200
)

// Rule is what a proxy says of one player.
type Rule string

// The rules. A ban outweighs a place on the allow list.
const (
	Ban   Rule = "ban"
	Allow Rule = "allow"
)

type ruleSet map[db.AccessRulesOfRow]struct{}

func (s ruleSet) has(rule Rule, player string) bool {
	_, ok := s[db.AccessRulesOfRow{Rule: string(rule), Player: player}]
	return ok
}

func (c *Catalog) readRules(ctx context.Context, id string) (ruleSet, error) {
	rows, err := c.store.AccessRulesOf(ctx, id)
	rules := make(ruleSet, len(rows))
	for _, row := range rows {
		rules[row] = struct{}{}
	}
	return rules, err
}

// CheckPlayers refuses players who are banned or not on an enabled allow list, whoever asks for them.
// Its owners are exempt. It makes no query.
func (e *Entry) CheckPlayers(by auth.Caller, players []string) error {
	for _, player := range players {
		switch {
		case Owns(player, e.Owner, e.CoOwners):
		case e.rules.has(Ban, player):
			return world.Refuse(wire.Banned, "%s banned from the world %q; its owner can lift the ban",
				subject(by, player), e.Name)
		case e.AllowList && !e.rules.has(Allow, player):
			return world.Refuse(wire.Forbidden, "%s not on the allow list of the world %q; ask its owner",
				subject(by, player), e.Name)
		}
	}
	return nil
}

func subject(by auth.Caller, player string) string {
	if by.ID == player {
		return "you are"
	}
	return "the player " + strconv.Quote(player) + " is"
}

// Ruling is an owner's decision about one player.
type Ruling struct {
	By                    auth.Caller
	Proxy, Player, Reason string
}

// Authorize returns the proxy, if the ruling is sound and the caller's to make.
func (c *Catalog) Authorize(ctx context.Context, r Ruling) (db.Proxy, error) {
	p, err := c.Moderated(ctx, r.By, r.Proxy)
	return p, cmp.Or(err, world.CheckRequired("player", r.Player, world.MaxKey),
		world.CheckText("reason", r.Reason, maxReason))
}

// PutRule bans or allows a player, and returns the proxy's id. It holds on every replica once it has returned.
func (c *Catalog) PutRule(ctx context.Context, rule Rule, r Ruling) (string, error) {
	p, err := c.reviseRules(ctx, r, "player."+string(rule), func(q *db.Queries, p db.Proxy) (int64, error) {
		if rule == Ban && Owns(r.Player, p.Owner, p.CoOwners) {
			return 0, world.Invalid("player", "owns this world, and cannot be banned from it")
		}
		restriction := map[Rule]Restriction{Ban: Bans, Allow: AllowList}[rule]
		if err := CheckRestriction(ctx, q, p.ID, p.Profile, restriction); err != nil {
			return 0, err
		}
		others, err := q.AccessRuleCountOthers(ctx, p.ID, string(rule), r.Player)
		if err != nil {
			return 0, err
		}
		if others >= maxRules {
			return 0, world.Refuse(wire.Conflict,
				"this world has %d bans and allowed players, which is the limit; remove one first", maxRules)
		}
		return q.AccessRulePut(ctx, db.AccessRulePutParams{
			ProxyID: p.ID, Rule: string(rule), Player: r.Player, Reason: r.Reason, CreatedAt: c.clock.Now(),
		})
	})
	return p.ID, err
}

var removals = map[Rule]string{Ban: "player.unban", Allow: "player.disallow"}

// DeleteRule lifts a ban, or takes a player off the allow list and voids the ticket that it got them.
func (c *Catalog) DeleteRule(ctx context.Context, rule Rule, r Ruling) error {
	p, err := c.reviseRules(ctx, r, removals[rule], func(q *db.Queries, p db.Proxy) (int64, error) {
		return q.AccessRuleDelete(ctx, p.ID, string(rule), r.Player)
	})
	if err == nil && rule == Allow && p.AllowList && !Owns(r.Player, p.Owner, p.CoOwners) {
		return c.seats.Cancel(context.WithoutCancel(ctx), p.ID, r.Player)
	}
	return err
}

// reviseRules publishes even a write that changed no row, so that a repeat finishes what an outage cut short.
func (c *Catalog) reviseRules(
	ctx context.Context, r Ruling, action string, write func(*db.Queries, db.Proxy) (int64, error),
) (db.Proxy, error) {
	current, err := c.Authorize(ctx, r)
	if err != nil {
		return current, err
	}
	err = c.Revise(ctx, current.ID, func(q *db.Queries, p db.Proxy) (db.Proxy, error) {
		current = p
		if p.EndedAt != nil {
			return p, Ended(p.Name)
		}
		if changed, err := write(q, p); err != nil || changed == 0 {
			return p, err
		}
		if err := c.AuditRuling(ctx, q, action, p.ID, r); err != nil {
			return p, err
		}
		return q.ProxyRaiseRevision(ctx, p.ID)
	})
	return current, err
}

// AuditRuling records a ruling.
func (c *Catalog) AuditRuling(ctx context.Context, q *db.Queries, action, proxyID string, r Ruling) error {
	return c.audit.Record(ctx, q, r.By, action, proxyID, map[string]any{"player": r.Player, "reason": r.Reason})
}

// Rules lists a proxy's bans or allowed players whose id follows after.
func (c *Catalog) Rules(
	ctx context.Context, proxyID string, rule Rule, after string, limit int,
) ([]wire.AccessRule, error) {
	rows, err := c.store.Reader.AccessRuleList(ctx, db.AccessRuleListParams{
		ProxyID: proxyID, Rule: string(rule), After: after, Most: limit,
	})
	rules := make([]wire.AccessRule, len(rows))
	for i, row := range rows {
		rules[i] = wire.AccessRule{Player: row.Player, Name: row.Name, Reason: row.Reason,
			CreatedAt: row.CreatedAt.UTC()}
	}
	return rules, err
}
