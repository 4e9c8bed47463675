package auth

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"hash"
	"strings"
	"sync"
	"time"
)

// usualHeader is {"alg":"HS256","typ":"JWT"}, as nearly every library writes it.
const usualHeader = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9."

// usual verifies the tokens that most joins carry, several times faster than the library: those of the signing secret
// whose claims are only sub, exp, role and iat, written plainly. It refuses nothing, but leaves all else to the library.
type usual struct{ scratch sync.Pool }

type scratch struct {
	mac          hash.Hash
	signed, text []byte
}

func newUsual(secret []byte) *usual {
	return &usual{sync.Pool{New: func() any { return &scratch{mac: hmac.New(sha256.New, secret)} }}}
}

func (u *usual) verify(token string) (by Caller, ok bool) {
	dot := strings.LastIndexByte(token, '.')
	if !strings.HasPrefix(token, usualHeader) || dot < len(usualHeader) || len(token) > 1024 {
		return by, false
	}
	s := u.scratch.Get().(*scratch)
	defer u.scratch.Put(s)
	s.signed = append(s.signed[:0], token...)
	s.mac.Reset()
	s.mac.Write(s.signed[:dot])
	s.text = s.mac.Sum(s.text[:0])
	s.text = base64.RawURLEncoding.AppendEncode(s.text, s.text)
	if !hmac.Equal(s.text[sha256.Size:], s.signed[dot+1:]) {
		return by, false
	}
	var err error
	if s.text, err = base64.RawURLEncoding.AppendDecode(s.text[:0], s.signed[len(usualHeader):dot]); err != nil {
		return by, false
	}
	by, ok = plainClaims(s.text)
	return by, ok && time.Now().Before(by.Expires)
}

// plainClaims reads a JSON object with no white space, whose strings need no escapes and hold no comma.
func plainClaims(text []byte) (by Caller, ok bool) {
	if len(text) < 2 || text[0] != '{' || text[len(text)-1] != '}' {
		return by, false
	}
	for member := range bytes.SplitSeq(text[1:len(text)-1], []byte(",")) {
		key, value, _ := bytes.Cut(member, []byte(":"))
		switch string(key) {
		case `"sub"`:
			by.ID, ok = plainString(value)
		case `"role"`:
			var role string
			role, ok = plainString(value)
			by.Role = Role(role)
		case `"exp"`:
			by.Expires, ok = plainTime(value)
		case `"iat"`:
			_, ok = plainTime(value)
		default:
			ok = false
		}
		if !ok {
			break
		}
	}
	return by, ok
}

func plainString(value []byte) (string, bool) {
	if len(value) < 2 || value[0] != '"' || value[len(value)-1] != '"' {
		return "", false
	}
	value = value[1 : len(value)-1]
	return string(value), !bytes.ContainsFunc(value, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' })
}

func plainTime(value []byte) (time.Time, bool) {
	var seconds int64
	for _, digit := range value {
		if digit < '0' || digit > '9' {
			return time.Time{}, false
		}
		seconds = 10*seconds + int64(digit-'0')
	}
	return time.Unix(seconds, 0), len(value) == 10 && value[0] != '0'
}
