package objects

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

type bucket struct {
	client       *minio.Core
	transport    *http.Transport
	name, prefix string
}

func openBucket(u *url.URL) (Store, error) {
	options := u.Query()
	endpoint, err := url.Parse(cmp.Or(options.Get("endpoint"), "https://s3.amazonaws.com"))
	if err != nil {
		return nil, err
	}
	b := bucket{name: u.Host, prefix: strings.TrimPrefix(u.Path, "/")}
	if b.transport, err = minio.DefaultTransport(endpoint.Scheme == "https"); err != nil {
		return nil, err
	}
	keys := credentials.NewEnvAWS()
	if profile := options.Get("profile"); profile != "" {
		keys = credentials.NewFileAWSCredentials("", profile)
	} else if options.Has("credentials") { // only when asked for, since it calls the machine's metadata service
		keys = credentials.NewIAM("")
	}
	b.client, err = minio.NewCore(endpoint.Host, &minio.Options{
		Creds: keys, Secure: endpoint.Scheme == "https", Region: options.Get("region"), Transport: b.transport, MaxRetries: 3,
	})
	return b, err
}

// Put does not sign the body, which would hash each chunk once more. Each has its own checksum.
func (b bucket) Put(ctx context.Context, key string, data []byte) error {
	_, err := b.client.PutObject(ctx, b.name, path.Join(b.prefix, key), bytes.NewReader(data), int64(len(data)), "", "",
		minio.PutObjectOptions{DisableContentSha256: true, ContentType: "application/octet-stream"})
	return err
}

func (b bucket) Read(ctx context.Context, key string, offset int64, into []byte) error {
	var part minio.GetObjectOptions
	if err := part.SetRange(offset, offset+int64(len(into))-1); err != nil {
		return err
	}
	body, info, _, err := b.client.GetObject(ctx, b.name, path.Join(b.prefix, key), part)
	if refusal, _ := errors.AsType[minio.ErrorResponse](err); refusal.Code == minio.NoSuchKey || refusal.Code == minio.InvalidRange {
		return ErrLost
	} else if err != nil {
		return err
	}
	defer body.Close()
	if info.Size >= 0 && info.Size < int64(len(into)) {
		return ErrLost
	}
	_, err = io.ReadFull(body, into)
	return err
}

func (b bucket) Delete(ctx context.Context, key string) error {
	return b.client.RemoveObject(ctx, b.name, path.Join(b.prefix, key), minio.RemoveObjectOptions{})
}

func (b bucket) Close() { b.transport.CloseIdleConnections() }
