package runner

import (
	"errors"
	"regexp"
)

// damagedError is a record's file that does not parse.
type damagedError struct {
	path string
	data []byte
}

func (e *damagedError) Error() string { return e.path + " is damaged" }

func damaged(err error) bool {
	_, is := errors.AsType[*damagedError](err)
	return is
}

// installationField is near the start of a record, so it outlasts most damage.
var installationField = regexp.MustCompile(`"installation":"([^"\\]+)"`)

// salvage stands in for a damaged record, so that its container is listed while its processes
// run, and can be stopped. It counts as this installation's unless the file still names another.
func (r *Runner) salvage(id string, damage *damagedError) record {
	rec := record{ID: id, Installation: r.options.Installation, Host: r.options.Host}
	if match := installationField.FindSubmatch(damage.data); match != nil {
		rec.Installation = string(match[1])
	}
	if rec.Process = r.search(rec).FindLeader(); !rec.Process.Alive() {
		rec.Status = damagedStatus
	}
	return rec
}
