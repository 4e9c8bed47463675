// Package secrets reads games' secrets where the games start, and keeps them out of what those print.
package secrets

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"github.com/worldtree/worldtree/providers"
)

// Read returns the values of some secrets, by their placeholders.
func Read(names []string) (map[string]string, error) {
	values := map[string]string{}
	for _, name := range names {
		variable := providers.SecretVariable(name)
		if values["secret."+name] = os.Getenv(variable); values["secret."+name] == "" {
			return nil, fmt.Errorf("the build needs {secret.%s}, and %s is not set where the game starts; "+
				"set it for the manager, host or wrapper there", name, variable)
		}
	}
	return values, nil
}

// Variables returns the variables of some secrets, for a process that fills them in later.
func Variables(names []string) map[string]string {
	variables := map[string]string{}
	for _, name := range names {
		variables[providers.SecretVariable(name)] = os.Getenv(providers.SecretVariable(name))
	}
	return variables
}

type masked struct {
	from    io.Reader
	secrets [][]byte
	// held may be the start of a secret, and clean is ready to be read.
	held  []byte
	clean bytes.Buffer
	err   error
}

// Mask stars out each of values in a stream, also one that comes in several pieces. None may be empty.
func Mask(from io.Reader, values map[string]string) io.Reader {
	if len(values) == 0 {
		return from
	}
	m := &masked{from: from}
	for _, value := range values {
		m.secrets = append(m.secrets, []byte(value))
	}
	return m
}

func (m *masked) Read(p []byte) (int, error) {
	for m.clean.Len() == 0 && m.err == nil {
		var n int
		n, m.err = m.from.Read(p)
		m.held = append(m.held[:0:0], m.release(append(m.held, p[:n]...))...)
	}
	if m.clean.Len() == 0 {
		return 0, m.err
	}
	return m.clean.Read(p)
}

// release moves text to clean, up to where a secret may begin that has not come whole. It returns the rest.
func (m *masked) release(text []byte) []byte {
	for len(text) > 0 {
		whole := 0
		for _, secret := range m.secrets {
			if bytes.HasPrefix(text, secret) {
				whole = max(whole, len(secret))
			} else if m.err == nil && bytes.HasPrefix(secret, text) {
				return text
			}
		}
		if whole > 0 {
			m.clean.WriteString("***")
		} else {
			m.clean.WriteByte(text[0])
		}
		text = text[max(whole, 1):]
	}
	return nil
}
