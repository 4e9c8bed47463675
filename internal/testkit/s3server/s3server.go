// Package s3server runs a real S3 server, SeaweedFS, on loopback.
package s3server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/worldtree/worldtree/internal/infra/localdb"
	"github.com/worldtree/worldtree/internal/testkit/child"
)

// The server's one bucket and one key.
const Bucket, AccessKey, SecretKey = "worlds", "worldtree", "a-secret-for-tests"

// Env gives a program the key.
var Env = []string{"AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey}

// ErrMissing says that there is no server to run.
var ErrMissing = errors.New("needs SeaweedFS on PATH as weed; conda-forge has it as seaweedfs")

// Server is ended with Kill.
type Server struct {
	*child.Child
	Address string
}

// URL is a saves.store in the bucket, as reached at an address.
func URL(address, prefix string) string {
	return fmt.Sprintf("s3://%s/%s?endpoint=http://%s&region=us-east-1", Bucket, prefix, address)
}

// Start runs a server with its data in dir, and returns once it stores objects.
func Start(ctx context.Context, dir string) (s Server, err error) {
	if _, err := exec.LookPath("weed"); err != nil {
		return s, ErrMissing
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return s, err
	}
	args := []string{
		"-logtostderr", "server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.peers=none", "-master.volumeSizeLimitMB=4096", "-volume.max=64", "-volume.minFreeSpace=100MiB",
		"-s3", "-s3.port.iceberg=0", "-filer.localSocket=" + dir + "/filer", "-s3.localSocket=" + dir + "/s3",
	}
	for part := range strings.FieldsSeq("master volume filer s3") {
		port := localdb.SparePort()
		args = append(args, fmt.Sprintf("-%s.port=%d", part, port), fmt.Sprintf("-%s.port.grpc=%d", part, localdb.SparePort()))
		s.Address = fmt.Sprint("127.0.0.1:", port)
	}
	if s.Child, err = child.Start(filepath.Join(dir, "log"), Env, "weed", args...); err != nil {
		return s, err
	}
	if err = s.Await(ctx, s.makeBucket); err != nil {
		s.Kill()
	}
	return s, err
}

func (s Server) makeBucket(ctx context.Context) error {
	transport, _ := minio.DefaultTransport(false) // only TLS can fail
	defer transport.CloseIdleConnections()
	c, err := minio.New(s.Address, &minio.Options{
		Creds: credentials.NewStaticV4(AccessKey, SecretKey, ""), Region: "us-east-1", Transport: transport, MaxRetries: 1,
	})
	if err != nil {
		return err
	}
	made := c.MakeBucket(ctx, Bucket, minio.MakeBucketOptions{})
	if _, err := c.PutObject(ctx, Bucket, "ready", strings.NewReader("."), 1, minio.PutObjectOptions{}); err != nil {
		return errors.Join(err, made)
	}
	return nil
}
