package webhooks

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/worldtree/worldtree/internal/config"
)

const minSecret = 24

// Secrets reads a webhook's keys from the environment. It has more than one during a rotation.
func Secrets(w config.Webhook) (keys [][]byte, err error) {
	fault := "is not set"
	separator := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
	for text := range strings.FieldsFuncSeq(os.Getenv(w.SecretEnv), separator) {
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(text, "whsec_"))
		if err != nil || len(key) < minSecret {
			keys, fault = nil, fmt.Sprintf("is not whsec_ and the base64 of %d bytes or more", minSecret)
			break
		}
		keys = append(keys, key)
	}
	if keys == nil {
		return nil, fmt.Errorf("%s, the secret of the webhook %s, %s; "+
			"make one with `echo whsec_$(openssl rand -base64 32)`", w.SecretEnv, w.Label(), fault)
	}
	return keys, nil
}

// sign makes a request's headers as Standard Webhooks has them.
func sign(keys [][]byte, id string, at time.Time, body []byte) http.Header {
	timestamp := strconv.FormatInt(at.Unix(), 10)
	signatures := make([]string, len(keys))
	for i, key := range keys {
		mac := hmac.New(sha256.New, key)
		fmt.Fprintf(mac, "%s.%s.%s", id, timestamp, body)
		signatures[i] = "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	}
	return http.Header{
		"Content-Type": {"application/json"}, "Webhook-Id": {id},
		"Webhook-Timestamp": {timestamp}, "Webhook-Signature": {strings.Join(signatures, " ")},
	}
}
