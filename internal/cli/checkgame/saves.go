package checkgame

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"strconv"
	"sync"

	"github.com/worldtree/worldtree/sdk/go/wire"
)

const conflict = "the save has another revision; load it, merge, and save again"

// saves last for the whole check, so a game that is started again reads what it wrote. A name is scope/key.
type saves struct {
	dir    string
	mu     sync.Mutex
	byName map[string]save
}

type save struct {
	wire.Save
	file string // of a binary one
}

func newSaves(dir string) *saves { return &saves{dir: dir, byName: map[string]save{}} }

func (s *saves) load(name string) save {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.byName[name]
}

func (s *saves) put(name string, replaces int64, next save) (_ save, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byName[name].Revision != replaces {
		return save{}, false
	}
	next.Revision = replaces + 1
	s.byName[name] = next
	return next, true
}

// serve takes and gives binary saves.
func (s *saves) serve(w http.ResponseWriter, r *http.Request, name string) {
	if r.Method == http.MethodPut {
		s.upload(w, r, name)
		return
	}
	saved := s.load(name)
	if saved.Revision == 0 {
		problem(w, http.StatusNotFound, wire.NotFound, "there is no such save")
		return
	}
	w.Header().Set(wire.HeaderRevision, strconv.FormatInt(saved.Revision, 10))
	if saved.file != "" {
		w.Header().Set(wire.HeaderSHA256, saved.SHA256)
		http.ServeFile(w, r, saved.file)
		return
	}
	sum := sha256.Sum256(saved.Data)
	w.Header().Set(wire.HeaderSHA256, hex.EncodeToString(sum[:]))
	_, _ = w.Write(saved.Data) // the game may be gone
}

func (s *saves) upload(w http.ResponseWriter, r *http.Request, name string) {
	replaces, _ := strconv.ParseInt(r.URL.Query().Get("revision"), 10, 64)
	var size int64
	hash := sha256.New()
	file, err := os.CreateTemp(s.dir, "save-")
	if err == nil {
		size, err = io.Copy(io.MultiWriter(file, hash), r.Body)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		problem(w, http.StatusServiceUnavailable, wire.Unavailable, err.Error())
		return
	}
	uploaded := save{wire.Save{Size: size, SHA256: hex.EncodeToString(hash.Sum(nil))}, file.Name()}
	saved, ok := s.put(name, replaces, uploaded)
	if !ok {
		problem(w, http.StatusConflict, wire.Conflict, conflict)
		return
	}
	_ = json.NewEncoder(w).Encode(saved.Save)
}

func problem(w http.ResponseWriter, status int, code wire.Code, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(wire.Problem{
		Title: http.StatusText(status), Status: status, Code: code, Detail: detail,
	})
}
