package world

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

const maxPorts = 64

// ParseWait reads a duration, or a bare number of seconds.
func ParseWait(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	wait, err := time.ParseDuration(text)
	if err != nil || wait < 0 || wait > MaxWait {
		return 0, Invalid("wait", "must be a duration from 0s to 60s, such as 30s")
	}
	return wait, nil
}

// Malformed refuses a link message that could not be decoded.
func Malformed(err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return Invalid(wrong.Field, "cannot be a JSON %.40s; see docs/link.md for its type", wrong.Value)
	}
	return Refuse(wire.Invalid, "a message must be one JSON object with a type: %v", err)
}

// CheckReadiness refuses ports or an id that no game can have.
func CheckReadiness(m wire.Readiness) error {
	if len(m.Ports) > maxPorts {
		return Invalid("ports", "names %d; the limit is %d", len(m.Ports), maxPorts)
	}
	for name, port := range m.Ports {
		if err := CheckRequired("a port's name", name, MaxName); err != nil {
			return err
		}
		if port < 1 || port > 65535 {
			return Invalid("ports."+name, "must be from 1 to 65535")
		}
	}
	return CheckText("provider_id", m.ProviderID, MaxKey)
}

// ParseRevision reads the revision that an upload replaces.
func ParseRevision(text string) (int64, error) {
	revision, err := strconv.ParseInt(text, 10, 64)
	if err != nil || revision < 0 {
		return 0, Invalid("revision",
			"must be the number of the revision that this save replaces; add ?revision=0 for the first")
	}
	return revision, nil
}

// CheckSum refuses an upload whose sender gave another checksum than it has.
func CheckSum(given, found string) error {
	if given != "" && !strings.EqualFold(given, found) {
		return Invalid(wire.HeaderSHA256,
			"does not match the body, whose checksum is %s; nothing was saved, so send it again", found)
	}
	return nil
}
