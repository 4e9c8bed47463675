package auth

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/worldtree/worldtree/internal/config"
	"github.com/worldtree/worldtree/internal/world"
)

// leeway is how far an issuer's clock may be from this machine's.
const leeway = 10 * time.Second

// publicKeys are Nakama's defaults.
var publicKeys = []string{"defaultencryptionkey", "defaultrefreshencryptionkey"}

var (
	outsideParser = jwt.NewParser(jwt.WithJSONNumber())
	outsideTimes  = jwt.NewValidator(jwt.WithExpirationRequired(), jwt.WithLeeway(leeway))
)

// issuer is an outside service that signs with a shared secret, or with keys that it publishes.
type issuer struct {
	config.Issuer
	method          jwt.SigningMethod
	secret          []byte
	published       *keySet
	required, admin rules
}

// Trust accepts the tokens of outside issuers too. It fetches nothing, and must come before any Verify.
func (t *Tokens) Trust(now func() time.Time, log *slog.Logger, issuers ...config.Issuer) error {
	for _, c := range issuers {
		i := &issuer{
			Issuer: c, method: jwt.GetSigningMethod(c.Algorithm),
			required: rulesOf(c.RequiredClaims), admin: rulesOf(c.AdminWhen),
		}
		if c.Algorithm == config.HS256 {
			i.secret = []byte(os.Getenv(c.SecretEnv))
			if fault := t.faultOf(i.secret); fault != "" {
				return fmt.Errorf("%s, the key of the issuer %s, %s", c.SecretEnv, c.Name, fault)
			}
		} else {
			i.published = &keySet{of: c, now: now, log: log}
		}
		t.issuers = append(t.issuers, i)
	}
	return nil
}

// faultOf says why a secret cannot be an issuer's. It must be unique, since only the key identifies an HS256 issuer.
func (t *Tokens) faultOf(secret []byte) string {
	const remedy = "; make one with `openssl rand -hex 32`, and give it to the issuer too"
	switch {
	case len(secret) == 0:
		return "is not set; set it to the key that signs the issuer's tokens, such as Nakama's session.encryption_key"
	case slices.Contains(publicKeys, string(bytes.TrimSpace(secret))):
		return "is Nakama's default, which everybody knows" + remedy
	case len(secret) < minSecret:
		return fmt.Sprintf("has %d bytes and needs %d or more", len(secret), minSecret) + remedy
	case slices.Contains(t.secrets, string(secret)):
		return "is also one of worldtree's own secrets, so the issuer's tokens could name any player and role" + remedy
	}
	for _, other := range t.issuers {
		if bytes.Equal(other.secret, secret) {
			return "is also the key of " + other.Name + ", so nothing tells their players apart" + remedy
		}
	}
	return ""
}

// Run keeps the issuers' published keys fresh until ctx ends.
func (t *Tokens) Run(ctx context.Context) {
	var wg sync.WaitGroup
	for _, i := range t.issuers {
		if i.published != nil {
			wg.Go(func() { i.published.run(ctx) })
		}
	}
	wg.Wait()
}

// verifyIssued tries the outside issuers on a token that is not worldtree's own. It returns refusal if none matches.
func (t *Tokens) verifyIssued(text string, refusal error) (Caller, error) {
	if len(t.issuers) == 0 || len(text) > maxToken {
		return Caller{}, refusal
	}
	claims := jwt.MapClaims{}
	token, _, err := outsideParser.ParseUnverified(text, claims)
	if err != nil || token.Header["crit"] != nil {
		return Caller{}, refusal
	}
	signed, algorithm := text[:strings.LastIndexByte(text, '.')], token.Method.Alg()
	if algorithm != config.HS256 {
		refusal = refuseToken(
			"is of no issuer that this installation trusts; its alg, iss and aud must be those of one of auth.issuers")
		if claims["aud"] == nil && claims["client_id"] != nil {
			refusal = refuseToken("has no aud, and its alg, iss and client_id are those of none of auth.issuers; " +
				"such an issuer needs audience_claim: client_id")
		}
	}
	// What the token says of itself only chooses an issuer. The algorithm and the keys are that issuer's.
	for _, i := range t.issuers {
		if i.Algorithm != algorithm {
			continue
		}
		if i.published == nil {
			if i.method.Verify(signed, token.Signature, i.secret) == nil {
				return i.caller(claims)
			}
		} else if i.addressed(claims) {
			id, _ := token.Header["kid"].(string)
			keys, err := i.published.find(id)
			if err != nil {
				return Caller{}, err
			}
			verifies := func(key any) bool { return i.method.Verify(signed, token.Signature, key) == nil }
			if !slices.ContainsFunc(keys, verifies) {
				return Caller{}, refuseToken("was not signed with a key that " + i.Name + " publishes; get a new one")
			}
			return i.caller(claims)
		}
	}
	return Caller{}, refusal
}

// addressed reports whether iss and the audience are as configured.
func (i *issuer) addressed(claims jwt.MapClaims) bool {
	from, _ := claims.GetIssuer()
	to := config.ClaimTexts(lookUp(claims, i.AudienceClaim))
	return (i.Issuer.Issuer == "" || from == i.Issuer.Issuer) && (i.Audience == "" || slices.Contains(to, i.Audience))
}

// caller judges the claims of a token that the issuer has signed.
func (i *issuer) caller(claims jwt.MapClaims) (Caller, error) {
	switch err := outsideTimes.Validate(claims); {
	case errors.Is(err, jwt.ErrTokenExpired):
		return Caller{}, refuseToken("has expired; get a new one")
	case errors.Is(err, jwt.ErrTokenNotValidYet):
		return Caller{}, refuseToken("is not valid yet; check its issuer's clock")
	case err != nil:
		return Caller{}, refuseToken("needs an exp; that and any nbf are seconds since 1970")
	case !i.addressed(claims):
		return Caller{}, refuseToken("lacks the iss or " + i.AudienceClaim + " that " + i.Name +
			" is configured with; get one that is meant for this game")
	}
	if claim := i.required.unmet(claims); claim != "" {
		return Caller{}, refuseToken(fmt.Sprintf("lacks the value of %s that this installation requires of %s's tokens",
			claim, i.Name))
	}
	subject := subjectOf(lookUp(claims, i.SubjectClaim))
	if limit := world.MaxKey - len(i.Name) - 1; world.CheckRequired("subject", subject, limit) != nil {
		return Caller{}, refuseToken(fmt.Sprintf("needs a %s of 1 to %d characters of plain text; "+
			"check the subject_claim of %s", i.SubjectClaim, limit, i.Name))
	}
	expires, _ := claims.GetExpirationTime() // validated above
	by := Caller{ID: i.Name + ":" + subject, Role: Player, Expires: expires.Add(leeway)}
	if i.NameClaim != "" {
		by.Name = nameOf(lookUp(claims, i.NameClaim))
	}
	if len(i.admin) > 0 && i.admin.unmet(claims) == "" {
		by.Role = Admin
	}
	return by, nil
}

// subjectOf takes a string, or a number with all its digits.
func subjectOf(value any) string {
	if number, ok := value.(json.Number); ok {
		return number.String()
	}
	subject, _ := value.(string)
	return subject
}

// rules all hold if each claim is, or lists, one of its values.
type rules []rule

type rule struct {
	claim  string
	values []string
}

func rulesOf(claims config.Claims) (all rules) {
	for _, claim := range slices.Sorted(maps.Keys(claims)) {
		all = append(all, rule{claim, claims.Values(claim)})
	}
	return all
}

// unmet returns the claim of the first rule that does not hold, or "".
func (all rules) unmet(claims map[string]any) string {
	for _, r := range all {
		accepted := func(value string) bool { return slices.Contains(r.values, value) }
		if !slices.ContainsFunc(config.ClaimTexts(lookUp(claims, r.claim)), accepted) {
			return r.claim
		}
	}
	return ""
}

// lookUp finds a claim by its whole name, which may be a URL, or else by a path with dots.
func lookUp(claims map[string]any, name string) any {
	if value, ok := claims[name]; ok {
		return value
	}
	for at := range len(name) {
		if name[at] != '.' {
			continue
		}
		if inner, ok := claims[name[:at]].(map[string]any); ok {
			return lookUp(inner, name[at+1:])
		}
	}
	return nil
}
