package world

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"
)

// A claim says whose a dungeon is.

// SoloClaim is a lone player's. It also leads them back to a dungeon that they entered with others.
func SoloClaim(player string) string { return "player:" + player }

// PartyClaim is a party's, whoever is in it by now.
func PartyClaim(partyID string) string { return "party:" + partyID }

// GroupClaim is that of exactly these players, in any order.
func GroupClaim(players []string) string {
	if len(players) == 1 {
		return SoloClaim(players[0])
	}
	sum := sha256.Sum256([]byte(strings.Join(slices.Sorted(slices.Values(players)), "\n")))
	return "group:" + hex.EncodeToString(sum[:16])
}
