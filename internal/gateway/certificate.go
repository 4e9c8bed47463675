package gateway

import (
	"crypto/tls"
	"fmt"
	"os"
	"sync/atomic"
)

// certificate is a key pair that follows its files, so that a renewal needs no restart.
type certificate struct {
	certFile, keyFile string
	// seen tells apart the versions of the files.
	seen   string
	config atomic.Pointer[tls.Config]
}

func loadCertificate(certFile, keyFile string) (*certificate, error) {
	c := &certificate{certFile: certFile, keyFile: keyFile}
	return c, c.reload()
}

// reload reads the files if they have changed. It fails once for each change, and does nothing on nil.
func (c *certificate) reload() error {
	if c == nil {
		return nil
	}
	version := stamp(c.certFile) + stamp(c.keyFile)
	if version == c.seen {
		return nil
	}
	c.seen = version
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err != nil {
		return fmt.Errorf("%w; give --tls-cert and --tls-key a certificate and its key, in PEM", err)
	}
	c.config.Store(&tls.Config{Certificates: []tls.Certificate{pair}, NextProtos: []string{"http/1.1"}})
	return nil
}

func stamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return "missing;"
	}
	return fmt.Sprint(info.ModTime().UnixNano(), " ", info.Size(), ";")
}
