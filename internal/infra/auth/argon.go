package auth

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/argon2"
)

const (
	keyLength   = 32
	costsFormat = "m=%d,t=%d,p=%d"
	hashPrefix  = "$argon2id$v=19$"
)

var errBadHash = errors.New("the stored password hash is not a usable argon2id hash; set the password again")

// argonHash is a PHC string, taken apart.
type argonHash struct {
	kib, passes uint32
	threads     uint8
	salt, key   []byte
}

// newArgonHash has a fresh salt, the costs that OWASP recommends, and no key yet.
func newArgonHash() argonHash {
	return argonHash{kib: 19 << 10, passes: 2, threads: 1, salt: randomBytes(16)}
}

func parseArgonHash(text string) (h argonHash, err error) {
	rest, ok := strings.CutPrefix(text, hashPrefix)
	parts := strings.Split(rest, "$")
	if !ok || len(parts) != 3 {
		return h, errBadHash
	}
	_, costsErr := fmt.Sscanf(parts[0], costsFormat, &h.kib, &h.passes, &h.threads)
	salt, saltErr := base64.RawStdEncoding.DecodeString(parts[1])
	key, keyErr := base64.RawStdEncoding.DecodeString(parts[2])
	affordable := h.kib <= 256<<10 && h.passes >= 1 && h.passes <= 16 && h.threads >= 1
	if errors.Join(costsErr, saltErr, keyErr) != nil || !affordable || len(key) != keyLength {
		return h, errBadHash
	}
	h.salt, h.key = salt, key
	return h, nil
}

// IsHash reports whether text is a password hash that this manager can afford to check.
func IsHash(text string) bool {
	_, err := parseArgonHash(text)
	return err == nil
}

func (h argonHash) derive(password string) []byte {
	return argon2.IDKey([]byte(password), h.salt, h.passes, h.kib, h.threads, keyLength)
}

func (h argonHash) String() string {
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf(hashPrefix+costsFormat+"$%s$%s", h.kib, h.passes, h.threads, encode(h.salt), encode(h.key))
}

func randomBytes(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.Read(b) // It never fails.
	return b
}
