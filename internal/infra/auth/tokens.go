// Package auth says who a caller is, checks passwords, and limits how often either may be tried.
package auth

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/worldtree/worldtree/internal/world"
	"github.com/worldtree/worldtree/sdk/go/wire"
)

// Role is what a caller may do.
type Role string

// The roles.
const (
	Player   Role = "player"
	Service  Role = "service"
	Admin    Role = "admin"
	Registry Role = "registry"
	Host     Role = "host"
	Gateway  Role = "gateway"
)

const roleNames = "player, service, admin, registry, host or gateway"

func (r Role) known() bool {
	return r == Player || r == Service || r == Admin || r == Registry || r == Host || r == Gateway
}

// regional reports whether the role's holders say which region they are in.
func (r Role) regional() bool { return r == Host || r == Registry }

// Caller is the holder of a token. The zero value is anonymous.
type Caller struct {
	ID      string
	Role    Role
	Expires time.Time
	// Name is what the token calls a player, if anything.
	Name string
	// regions are the only ones that a host or registry may name. The pointer keeps Caller comparable.
	regions *[]string
}

// Anonymous reports whether the caller gave no token.
func (c Caller) Anonymous() bool { return c.Role == "" }

// Staff reports whether the caller is a service or an admin.
func (c Caller) Staff() bool { return c.Role == Service || c.Role == Admin }

// MayName reports whether the caller may put a host or a server in a region.
func (c Caller) MayName(region string) bool {
	return !c.Pinned() || slices.Contains(*c.regions, region)
}

// Pinned reports whether the caller's token is limited to some regions.
func (c Caller) Pinned() bool { return c.regions != nil }

const (
	minSecret = 32
	maxToken  = 8 << 10
)

// Tokens mints and verifies callers' tokens.
type Tokens struct {
	signer
	secrets []string
	issuers []*issuer
}

type callerClaims struct {
	jwt.RegisteredClaims
	Role Role `json:"role,omitempty"`
	// Name and Regions take anything, since other tokens may use these claims for something else.
	Name    any             `json:"name,omitempty"`
	Regions json.RawMessage `json:"regions,omitempty"`
}

// New returns the tokens of a secret of 32 bytes or more. Those of the accepted secrets verify too.
func New(secret string, accepted ...string) (*Tokens, error) {
	if len(secret) < minSecret {
		return nil, fmt.Errorf("WORLDTREE_SECRET has %d bytes and needs %d or more; "+
			"make one with `openssl rand -hex 32`", len(secret), minSecret)
	}
	keys := jwt.VerificationKeySet{Keys: []jwt.VerificationKey{[]byte(secret)}}
	for i, other := range accepted {
		if len(other) < minSecret {
			return nil, fmt.Errorf("secret %d of WORLDTREE_ACCEPTED_SECRETS has %d bytes and needs %d or more; "+
				"separate secrets by commas, or write a JSON array if one has a comma", i+1, len(other), minSecret)
		}
		keys.Keys = append(keys.Keys, []byte(other))
	}
	t := &Tokens{signer: newSigner([]byte(secret), jwt.WithExpirationRequired())}
	t.accepted, t.secrets = keys, append([]string{secret}, accepted...)
	return t, nil
}

// SplitSecrets reads WORLDTREE_ACCEPTED_SECRETS: secrets separated by commas, or a JSON array of them.
func SplitSecrets(list string) (secrets []string, err error) {
	if strings.HasPrefix(strings.TrimSpace(list), "[") {
		if json.Unmarshal([]byte(list), &secrets) != nil { // its words may quote a secret
			return nil, errors.New(`WORLDTREE_ACCEPTED_SECRETS begins with [ but is no JSON array of strings; ` +
				`write it like ["first", "second"]`)
		}
		return secrets, nil
	}
	for secret := range strings.SplitSeq(list, ",") {
		if secret = strings.TrimSpace(secret); secret != "" {
			secrets = append(secrets, secret)
		}
	}
	return secrets, nil
}

// Mint makes a token that expires ttl from now. A host's or a registry's may be limited to some regions.
func (t *Tokens) Mint(role Role, sub string, ttl time.Duration, regions ...string) (string, error) {
	if !role.known() {
		return "", world.Invalid("role", "must be %s, not %.40q", roleNames, role)
	}
	if err := world.CheckRequired("sub", sub, world.MaxKey); err != nil {
		return "", err
	}
	claims := callerClaims{
		RegisteredClaims: jwt.RegisteredClaims{Subject: sub, ExpiresAt: jwt.NewNumericDate(time.Now().Add(ttl))},
		Role:             role,
	}
	if len(regions) > 0 {
		if !role.regional() {
			return "", world.Invalid("region", "is only for the roles host and registry")
		}
		for _, region := range regions {
			if err := world.CheckRequired("region", region, world.MaxName); err != nil {
				return "", err
			}
		}
		claims.Regions, _ = json.Marshal(regions) // strings always encode
	}
	return t.sign(claims)
}

// Verify returns a token's holder. Its refusals never quote the token.
// It waits only if an issuer's token names a key that is not known yet.
func (t *Tokens) Verify(token string) (by Caller, err error) {
	if by, err = t.verifyOwn(token); err != nil {
		return t.verifyIssued(token, err)
	}
	if by.Role = cmp.Or(by.Role, Player); !by.Role.known() {
		return Caller{}, refuseToken("has an unknown role; give it " + roleNames)
	}
	if world.CheckRequired("sub", by.ID, world.MaxKey) != nil {
		return Caller{}, refuseToken(fmt.Sprintf("needs a sub of 1 to %d characters of plain text", world.MaxKey))
	}
	return by, nil
}

func (t *Tokens) verifyOwn(token string) (Caller, error) {
	var claims callerClaims
	if err := t.parse(token, &claims); err != nil {
		return Caller{}, err
	}
	by := Caller{ID: claims.Subject, Role: claims.Role, Expires: claims.ExpiresAt.Time, Name: nameOf(claims.Name)}
	if by.Role.regional() && claims.Regions != nil {
		by.regions = new([]string)
		if json.Unmarshal(claims.Regions, by.regions) != nil || len(*by.regions) == 0 {
			return Caller{}, refuseToken(
				`needs a list of names as its regions, such as ["eu"]; leave the claim out to allow any`)
		}
	}
	return by, nil
}

// signer signs HS256 tokens under one key, and parses those of the keys that it accepts.
type signer struct {
	key      any // a []byte, boxed once
	accepted any // key, or a jwt.VerificationKeySet
	parser   *jwt.Parser
}

func newSigner(key []byte, rules ...jwt.ParserOption) signer {
	rules = append(rules, jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Alg()}))
	return signer{key: key, accepted: key, parser: jwt.NewParser(rules...)}
}

func (s signer) sign(claims jwt.Claims) (string, error) {
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString(s.key)
}

func (s signer) parse(token string, claims jwt.Claims) error {
	if len(token) > maxToken {
		return refuseToken("is longer than 8 KiB; leave out the claims that worldtree does not read")
	}
	_, err := s.parser.ParseWithClaims(token, claims, func(*jwt.Token) (any, error) { return s.accepted, nil })
	switch {
	case err == nil:
		return nil
	case errors.Is(err, jwt.ErrTokenSignatureInvalid):
		return refuseToken("was signed with the wrong key, or not with HS256; get one from this installation")
	case errors.Is(err, jwt.ErrTokenExpired):
		return refuseToken("has expired; get a new one")
	case errors.Is(err, jwt.ErrTokenNotValidYet):
		return refuseToken("is not valid yet; check its issuer's clock")
	case errors.Is(err, jwt.ErrTokenRequiredClaimMissing), errors.Is(err, jwt.ErrTokenInvalidAudience):
		return refuseToken("is of the wrong kind: a caller's has sub and exp, and a link's is the game's JWT_TOKEN")
	default:
		return refuseToken("is malformed; send the whole JWT, as in `Authorization: Bearer TOKEN`")
	}
}

func nameOf(claim any) string {
	name, _ := claim.(string)
	return world.CleanName(name)
}

func refuseToken(why string) error { return world.Refuse(wire.Unauthenticated, "the token %s", why) }
