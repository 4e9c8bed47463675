package archive

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/worldtree/worldtree/providers"
)

// Puller fetches archives within its bounds.
type Puller struct {
	// MaxSize bounds a download, and Stall how long it may bring nothing.
	MaxSize int64
	Stall   time.Duration
	// Scratch is a folder on the same disk as those that are pulled into.
	Scratch string
}

// Pull makes folder, whole or not at all. Progress is from 0 to 1. No error quotes the URL's query or credentials.
func (p Puller) Pull(ctx context.Context, a providers.Archive, folder string, progress func(float64)) error {
	scratch, err := os.MkdirTemp(p.Scratch, "pull-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	file, err := os.Create(filepath.Join(scratch, "archive"))
	if err != nil {
		return err
	}
	defer file.Close()

	source, err := url.Parse(a.URL)
	if err != nil || (source.Scheme != "http" && source.Scheme != "https") || source.Host == "" {
		return errors.New("the archive's url is not an http or https URL; correct it")
	}
	shown := source.Scheme + "://" + source.Host + source.EscapedPath()
	sum := sha256.New()
	size, err := p.download(ctx, a.URL, io.MultiWriter(file, sum), progress)
	if err != nil {
		return fmt.Errorf("download %s: %w", shown, err)
	}
	if got := hex.EncodeToString(sum.Sum(nil)); !strings.EqualFold(got, a.SHA256) {
		return fmt.Errorf("the checksum of %s is %s, not %.64s; correct the build's sha256, or upload the archive again", shown, got, a.SHA256)
	}
	draft := filepath.Join(scratch, "unpacked")
	if err := os.Mkdir(draft, 0o755); err != nil {
		return err
	}
	if err := Unpack(ctx, io.NewSectionReader(file, 0, size), draft, LimitsFor(size)); err != nil {
		return fmt.Errorf("unpack %s: %w", shown, err)
	}
	return os.Rename(draft, folder)
}

var client = &http.Client{CheckRedirect: func(r *http.Request, via []*http.Request) error {
	if len(via) >= 10 {
		return errors.New("too many redirects")
	}
	r.Header.Del("Referer") // It would carry a signed query to the next server.
	return nil
}}

func (p Puller) download(ctx context.Context, from string, to io.Writer, progress func(float64)) (size int64, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(p.Stall, func() { cancel(fmt.Errorf("nothing came for %s; check the server and the network", p.Stall)) })
	defer stall.Stop()
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
	}()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, from, nil)
	if err != nil {
		return 0, withoutURL(err)
	}
	// The checksum is of the file as it is stored, which Go would otherwise decompress.
	request.Header.Set("Accept-Encoding", "identity")
	request.Close = true
	response, err := client.Do(request)
	if err != nil {
		return 0, withoutURL(err)
	}
	defer response.Body.Close()
	tooLarge := fmt.Errorf("it is larger than %d bytes; make the build smaller", p.MaxSize)
	if code := response.StatusCode; code != http.StatusOK {
		return 0, fmt.Errorf("the server answered %d %s; check the archive's url, and that it has not expired", code, http.StatusText(code))
	} else if response.ContentLength > p.MaxSize {
		return 0, tooLarge
	}
	got, whole := int64(0), response.ContentLength
	return io.Copy(to, watched{response.Body, func(n int) error {
		stall.Reset(p.Stall)
		if got += int64(n); got > p.MaxSize {
			return tooLarge
		} else if whole > 0 {
			progress(float64(got) / float64(whole))
		}
		return nil
	}})
}

func withoutURL(err error) error {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	if strings.Contains(err.Error(), "Location header") { // which net/http quotes
		return errors.New("the server redirects to something that is not a URL")
	}
	return err
}
