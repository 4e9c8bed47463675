package unpack

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/worldtree/worldtree/providers"
)

// ErrBad is in the error of a Pull whose archive or URL is at fault, and not this machine, the network or the server.
var ErrBad = errors.New("bad archive")

// bad adds ErrBad to an error, and leaves its text alone.
type bad struct{ error }

func (e bad) Unwrap() []error { return []error{e.error, ErrBad} }

// machineErrors are those of unpacking that no archive can cause on a sound machine.
var machineErrors = []error{
	syscall.ENOSPC, syscall.EDQUOT, syscall.EIO, syscall.EROFS, syscall.EMFILE,
	syscall.ENFILE, syscall.ENOMEM, fs.ErrPermission, context.Canceled,
}

// Puller fetches archives within its bounds.
type Puller struct {
	// MaxSize bounds a download, and Stall how long it may bring nothing.
	MaxSize int64
	Stall   time.Duration
	// Scratch is a folder on the same disk as those that are pulled into.
	Scratch string
}

// Pull makes folder, whole or not at all. Progress is told of each read, with the share from 0 to 1,
// or 0 if the size is unknown. No error quotes the URL's query or credentials.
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
		return bad{errors.New("the archive's url is not an http or https URL; correct it")}
	}
	shown := source.Scheme + "://" + source.Host + source.EscapedPath()
	sum := sha256.New()
	size, err := p.download(ctx, a.URL, io.MultiWriter(file, sum), progress)
	if err != nil {
		return fmt.Errorf("download %s: %w", shown, err)
	}
	if got := hex.EncodeToString(sum.Sum(nil)); !strings.EqualFold(got, a.SHA256) {
		return bad{fmt.Errorf("the checksum of %s is %s, not %.64s; "+
			"correct the build's sha256, or upload the archive again", shown, got, a.SHA256)}
	}
	draft := filepath.Join(scratch, "unpacked")
	if err := os.Mkdir(draft, 0o755); err != nil {
		return err
	}
	if err := Unpack(ctx, io.NewSectionReader(file, 0, size), draft, LimitsFor(size)); err != nil {
		if !slices.ContainsFunc(machineErrors, func(target error) bool { return errors.Is(err, target) }) {
			err = bad{err}
		}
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

func (p Puller) download(
	ctx context.Context, from string, to io.Writer, progress func(float64),
) (size int64, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(p.Stall, func() {
		cancel(fmt.Errorf("nothing came for %s; check the server and the network", p.Stall))
	})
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
	tooLarge := bad{fmt.Errorf("it is larger than %d bytes; make the build smaller", p.MaxSize)}
	if response.StatusCode != http.StatusOK {
		return 0, statusError(response.StatusCode)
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
		} else {
			progress(0)
		}
		return nil
	}})
}

func statusError(code int) error {
	answer := fmt.Sprintf("the server answered %d %s", code, http.StatusText(code))
	if code >= 500 || code == http.StatusRequestTimeout || code == http.StatusTooManyRequests ||
		code == http.StatusProxyAuthRequired {
		return errors.New(answer + "; check the server, and any proxy on the way")
	}
	return bad{errors.New(answer + "; check the archive's url, and that it has not expired")}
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
