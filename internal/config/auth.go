package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Auth says who may sign in.
type Auth struct {
	Guests bool `json:"guests"`
	// Issuers are the outside services whose tokens are accepted.
	Issuers []Issuer `json:"issuers,omitempty"`
}

// The algorithms that an issuer may have.
const (
	HS256 = "HS256"
	RS256 = "RS256"
	ES256 = "ES256"
)

// Issuer is an outside service whose tokens are accepted. Its players' ids are Name, a colon and their subject.
type Issuer struct {
	// Name begins its players' ids, so it must never change.
	Name string `json:"name"`
	// Algorithm is HS256, RS256 or ES256.
	Algorithm string `json:"algorithm"`
	// SecretEnv names the environment variable that holds the key, for HS256.
	SecretEnv string `json:"secret_env,omitempty"`
	// JWKSURL is where its keys are published, for RS256 and ES256.
	JWKSURL string `json:"jwks_url,omitempty"`
	// Issuer is what iss must be.
	Issuer string `json:"issuer,omitempty"`
	// Audience is what aud must be, or list.
	Audience string `json:"audience,omitempty"`
	// AudienceClaim is read in place of aud, such as client_id in Cognito's access tokens. The default is aud.
	AudienceClaim string `json:"audience_claim,omitempty"`
	// SubjectClaim names the player. The default is sub.
	SubjectClaim string `json:"subject_claim,omitempty"`
	// NameClaim holds the name that others see, such as usn in Nakama's tokens. By default players choose their own.
	NameClaim string `json:"name_claim,omitempty"`
	// RequiredClaims must all match, or the token is refused.
	RequiredClaims Claims `json:"required_claims,omitempty"`
	// AdminWhen makes the holder an admin if all its claims match.
	AdminWhen Claims `json:"admin_when,omitempty"`
}

// Claims gives each of some claims a value, or a list of values of which any will do.
type Claims map[string]json.RawMessage

// Values returns a claim's values as text, or nil if one is empty or not a plain value.
func (c Claims) Values(claim string) (values []string) {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(c[claim]))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return nil
	}
	if values = ClaimTexts(value); slices.Contains(values, "") {
		return nil
	}
	return values
}

// ClaimTexts spells a JSON value, or each of a list's, as text. What is no string, number or truth value becomes "".
func ClaimTexts(value any) []string {
	list, ok := value.([]any)
	if !ok {
		list = []any{value}
	}
	var texts []string
	for _, value := range list {
		var text string
		switch value := value.(type) {
		case string:
			text = value
		case json.Number:
			text = value.String()
		case bool:
			text = strconv.FormatBool(value)
		}
		texts = append(texts, text)
	}
	return texts
}

func (a *Auth) check(r *report) {
	names, secrets, audiences := firstSeen{}, firstSeen{}, map[[3]string]string{}
	for i := range a.Issuers {
		path, issuer := item("auth.issuers", i), &a.Issuers[i]
		r.checkName(path+".name", issuer.Name, plainName)
		r.unique(names, path+".name", issuer.Name)
		issuer.checkKeys(r, path)
		issuer.checkClaims(r, path)
		if issuer.Algorithm == HS256 {
			r.unique(secrets, path+".secret_env", issuer.SecretEnv)
			continue
		}
		key := [3]string{issuer.Issuer, issuer.AudienceClaim, issuer.Audience}
		if first, ok := audiences[key]; ok {
			r.add(path+".audience", "and issuer are those of line %d, so nothing tells their tokens apart; "+
				"keep one of the two", r.line(first))
		}
		audiences[key] = path
	}
}

func (i *Issuer) checkKeys(r *report, path string) {
	if i.Algorithm == "" {
		r.add(path+".algorithm", "is missing; "+
			"give HS256 for a shared key such as Nakama's, or RS256 or ES256 for a jwks_url")
		return
	}
	i.Algorithm = r.oneOf(path+".algorithm", i.Algorithm, HS256, RS256, ES256)
	switch i.Algorithm {
	case HS256:
		checkSecretEnv(r, path, i.SecretEnv)
		if i.JWKSURL != "" {
			r.add(path+".jwks_url", "is for RS256 and ES256; remove it, or change the algorithm")
		}
	case RS256, ES256:
		if i.SecretEnv != "" {
			r.add(path+".secret_env", "is for HS256; remove it, or change the algorithm")
		}
		u := checkWebURL(r, path, "jwks_url", i.JWKSURL)
		if u != nil && u.Scheme != "https" && u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback() {
			r.add(path+".jwks_url", "must be https unless it is on this machine, "+
				"since whoever can change the keys can sign in as anybody")
		}
		if i.Issuer == "" {
			r.add(path+".issuer", "is missing; give the iss of its tokens, exactly")
		}
		if i.Audience == "" {
			r.add(path+".audience", "is missing; "+
				"give the aud of its tokens for your game, since the same keys may sign other games' tokens")
		}
	}
}

func (i *Issuer) checkClaims(r *report, path string) {
	if i.AudienceClaim != "" && i.Audience == "" {
		r.add(path+".audience_claim", "needs an audience to compare with; give one, or remove the key")
	}
	i.AudienceClaim, i.SubjectClaim = cmp.Or(i.AudienceClaim, "aud"), cmp.Or(i.SubjectClaim, "sub")
	checkClaim(r, path+".audience_claim", i.AudienceClaim)
	checkClaim(r, path+".subject_claim", i.SubjectClaim)
	i.RequiredClaims.check(r, path+".required_claims")
	i.AdminWhen.check(r, path+".admin_when")
}

func (c Claims) check(r *report, path string) {
	if r.given(path) && len(c) == 0 {
		r.add(path, "is empty; name a claim and its value, or remove the key")
	}
	for _, claim := range sortedKeys(c) {
		at := child(path, shown(claim))
		checkClaim(r, at, claim)
		if c.Values(claim) == nil {
			r.add(at, "must be a value or a list of values, none empty; "+
				"name a claim inside another with dots, as in realm_access.roles")
		}
	}
}

// chosenClaims are those that a client fills in itself: two of Nakama's, and Supabase's.
var chosenClaims = []string{"vrs", "usn", "user_metadata"}

func checkClaim(r *report, path, claim string) {
	if outer, _, _ := strings.Cut(claim, "."); outer == "" {
		r.add(path, "names no claim; give one")
	} else if slices.Contains(chosenClaims, outer) {
		r.add(path, "relies on %s, which players can choose for themselves; "+
			"use a claim that the issuer sets, such as uid or sub", outer)
	}
}

var secretEnv = regexp.MustCompile(`^[A-Z_][A-Z0-9_]{0,62}$`)

// checkSecretEnv never quotes the name, which may be the secret itself.
func checkSecretEnv(r *report, path, name string) {
	path += ".secret_env"
	switch {
	case name == "":
		r.add(path, "is missing; name the environment variable that holds the secret")
	case !secretEnv.MatchString(name):
		r.add(path, "must be the name of an environment variable, in capitals, digits and _; "+
			"put the secret itself in that variable")
	case name == "WORLDTREE_SECRET" || name == "WORLDTREE_ACCEPTED_SECRETS":
		r.add(path, "names a secret that signs admins' tokens; give this one a secret of its own")
	}
}
