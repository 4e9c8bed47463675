// Package outbound calls the URLs that an operator has configured. It follows no redirect,
// and its errors hold nothing of a URL but the host, since the rest may be a secret.
package outbound

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"time"
)

var transport = &http.Transport{
	Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true,
	// A dial outlives the request that began it, so it needs limits of its own.
	DialContext: (&net.Dialer{Timeout: 10 * time.Second}).DialContext, TLSHandshakeTimeout: 10 * time.Second,
	MaxIdleConnsPerHost: 32, IdleConnTimeout: 30 * time.Second, MaxResponseHeaderBytes: 64 << 10,
}

// Get returns the body of a 2xx answer, of at most limit bytes.
func Get(ctx context.Context, url string, limit int64) ([]byte, error) {
	response, err := call(ctx, http.MethodGet, url, nil, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	if err != nil {
		return nil, explain(ctx, err)
	}
	if int64(len(body)) > limit {
		return nil, fmt.Errorf("its answer is longer than %d KiB", limit>>10)
	}
	return body, nil
}

// Post sends a body that is safe to repeat, and succeeds if the answer is 2xx.
func Post(ctx context.Context, url string, header http.Header, body []byte) error {
	response, err := call(ctx, http.MethodPost, url, header, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // only so that the connection can be kept
	return nil
}

func call(ctx context.Context, method, url string, header http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("it is not a URL")
	}
	maps.Copy(request.Header, header)
	request.Header.Set("User-Agent", "worldtree")
	request.Header["Idempotency-Key"] = nil // is not sent, but has net/http try again if a kept connection was closed
	if user := request.URL.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, explain(ctx, err)
	}
	if response.StatusCode/100 == 2 {
		return response, nil
	}
	_ = response.Body.Close()
	return nil, &StatusError{Status: response.StatusCode, RetryAfter: retryAfter(response.Header, time.Now())}
}

// explain passes on only the errors that cannot quote an answer, which may echo the request.
func explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return errors.New("it did not answer in time")
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return network
	}
	if certificate, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return certificate
	}
	return errors.New("its answer was cut short, or is not in the protocol that the URL names")
}
