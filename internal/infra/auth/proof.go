package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// Proofs shows that each secret, the current one first, is held by the manager at a URL.
func (t *Tokens) Proofs(url, nonce string) (proofs []string) {
	for _, secret := range t.secrets {
		// The key is derived, so that no proof can be a token's signature.
		key := hmacOf([]byte(secret), "worldtree proof of a URL")
		proofs = append(proofs, hex.EncodeToString(hmacOf(key, fmt.Sprintf("%q %q", url, nonce))))
	}
	return proofs
}

func hmacOf(key []byte, text string) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}
