package game

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

// SaveFile is Save for a binary save, which is streamed from a file. The file must not change meanwhile.
func (s *Server) SaveFile(ctx context.Context, scope, key string, revision int64, path string) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	return s.SaveBytes(ctx, scope, key, revision, file, info.Size())
}

// SaveBytes is SaveFile for any content that can be read more than once.
func (s *Server) SaveBytes(
	ctx context.Context, scope, key string, revision int64, content io.ReaderAt, size int64,
) (int64, error) {
	hash := sha256.New()
	if n, err := io.Copy(hash, io.NewSectionReader(content, 0, size)); err != nil || n < size {
		return 0, fmt.Errorf("read the save: %w", cmp.Or(err, io.ErrUnexpectedEOF))
	}
	sum, attempts := hex.EncodeToString(hash.Sum(nil)), 0
	var saved wire.Save
	err := s.transfer(ctx, http.MethodPut, savePath(scope, key), func(r *http.Request) {
		attempts++
		r.URL.RawQuery = "revision=" + strconv.FormatInt(revision, 10)
		r.Header.Set(wire.HeaderSHA256, sum)
		setBody(r, content, size)
	}, func(resp *http.Response) error { return json.NewDecoder(resp.Body).Decode(&saved) })
	if attempts > 1 && errors.Is(err, ErrConflict) {
		// The conflict may be with an earlier attempt, whose answer was lost.
		current, loadErr := s.Load(ctx, scope, key)
		if loadErr != nil || current.Revision > revision && current.SHA256 == sum {
			return current.Revision, loadErr
		}
	}
	return saved.Revision, err
}

// LoadFile streams a save into a file and returns its revision. The file is replaced only by a whole,
// checked save. If there is none, the revision is 0 and the file is left alone.
func (s *Server) LoadFile(ctx context.Context, scope, key, path string) (revision int64, err error) {
	asIs := func(*http.Request) {}
	err = s.transfer(ctx, http.MethodGet, savePath(scope, key), asIs, func(resp *http.Response) (err error) {
		if revision, err = strconv.ParseInt(resp.Header.Get(wire.HeaderRevision), 10, 64); err != nil {
			return &Error{Code: wire.Internal, Detail: "the answer names no revision; check " + wire.KeyURL}
		}
		return replaceFile(path, resp.Body, resp.Header.Get(wire.HeaderSHA256))
	})
	if CodeOf(err) == wire.NotFound {
		return 0, nil
	}
	return revision, err
}

func replaceFile(path string, content io.Reader, sum string) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".worldtree-*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	hash := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, hash), content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != sum {
		return errors.New("the download's checksum does not match")
	}
	return os.Rename(file.Name(), path)
}

// Call makes a request to a route under /v1/link/ that has no method of its own, and gives read the answer's body.
// It is repeated through outages, and if read fails, so it must be safe to repeat.
func (s *Server) Call(ctx context.Context, method, path string, body []byte, read func(io.Reader) error) error {
	prepare := func(r *http.Request) { setBody(r, bytes.NewReader(body), int64(len(body))) }
	return s.transfer(ctx, method, path, prepare, func(resp *http.Response) error { return read(resp.Body) })
}

// setBody lets the manager refuse a request before its body is sent.
func setBody(r *http.Request, content io.ReaderAt, size int64) {
	if size > 0 {
		r.Body, r.ContentLength = io.NopCloser(io.NewSectionReader(content, 0, size)), size
		r.Header.Set("Expect", "100-continue")
	}
}

func savePath(scope, key string) string {
	return "saves/" + url.PathEscape(scope) + "/" + strings.ReplaceAll(url.PathEscape(key), ".", "%2E")
}

// transfer repeats a request until it succeeds, is refused for good, or fails on this machine's files.
func (s *Server) transfer(
	ctx context.Context, method, path string, prepare func(*http.Request), read func(*http.Response) error,
) error {
	address := s.url + "/" + path
	if rest, ok := strings.CutPrefix(address, "ws"); ok {
		address = "http" + rest
	}
	for failures := 1; ; failures++ {
		r, err := http.NewRequestWithContext(ctx, method, address, nil)
		if err != nil {
			return err
		}
		r.Header.Set("Authorization", "Bearer "+s.token)
		prepare(r)
		err = s.attempt(r, read)
		_, unwritable := errors.AsType[*fs.PathError](err)
		_, unmovable := errors.AsType[*os.LinkError](err)
		switch code := CodeOf(err); {
		case code == wire.InstanceOver:
			return ErrOver
		case err == nil, unwritable, unmovable, code != "" && code != wire.Unavailable:
			return err
		}
		if failures == 1 && ctx.Err() == nil {
			s.log.Warn("a transfer failed, and will be repeated", "error", err)
		}
		if stopped := s.sleep(ctx, backoff(failures)); stopped != nil {
			return errors.Join(stopped, err)
		}
	}
}

func (s *Server) attempt(r *http.Request, read func(*http.Response) error) error {
	resp, err := cmp.Or(s.options.HTTPClient, http.DefaultClient).Do(r)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode == http.StatusOK {
		return read(resp)
	}
	if refusal := readRefusal(resp); refusal != nil {
		return &Error{Code: refusal.Code, Detail: refusal.Detail}
	}
	if resp.StatusCode == http.StatusRequestEntityTooLarge {
		return &Error{Code: wire.TooLarge, Detail: "raise the body limit of the server in front of the manager"}
	}
	s.log.Warn("a transfer was not answered by the manager, and will be repeated; check any proxy on the way",
		"status", resp.Status)
	return &Error{
		Code:   wire.Unavailable,
		Detail: "the answer was " + resp.Status + ", and not a manager's; check any proxy on the way",
	}
}
