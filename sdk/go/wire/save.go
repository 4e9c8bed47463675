package wire

import "encoding/json"

// The headers that describe a save which travels as raw bytes.
const (
	HeaderRevision = "Worldtree-Revision"
	// HeaderSHA256 is the checksum in hex. It is optional on an upload.
	HeaderSHA256 = "Worldtree-Sha256"
)

// Save is a save as REST shows it. A binary one has a SHA256, and null for its Data.
type Save struct {
	Revision int64           `json:"revision"`
	Data     json.RawMessage `json:"data"`
	Size     int64           `json:"size,omitempty" doc:"Of a binary save, in bytes."`
	SHA256   string          `json:"sha256,omitempty" doc:"Of a binary save, in hex."`
}

// SaveInfo is a save in a list.
type SaveInfo struct {
	Scope     string `json:"scope" enum:"world,zone,player"`
	Key       string `json:"key" doc:"For the scope player, the player's id."`
	Character string `json:"character,omitempty"`
	Revision  int64  `json:"revision"`
	Size      int64  `json:"size"`
	Binary    bool   `json:"binary" doc:"It is raw bytes or a folder, and not JSON."`
}

// NewSave is the body with which a service writes a save.
type NewSave struct {
	Revision int64           `json:"revision" minimum:"0" doc:"The one that it replaces; 0 for the first."`
	Data     json.RawMessage `json:"data"`
}

// NewCharacterSave is NewSave for a character.
type NewCharacterSave struct {
	NewSave
	Summary json.RawMessage `json:"summary,omitempty" doc:"For a selection screen. If left out, the old one stays."`
}

// Written answers a NewSave.
type Written struct {
	Revision int64 `json:"revision"`
}

// Restore asks for a world to be put back to the end of a collection.
type Restore struct {
	CollectionID string `json:"collection_id"`
}

// The states of a restore.
const (
	RestoreRunning = "running"
	RestoreDone    = "done"
	RestoreFailed  = "failed"
)

// Restored answers a Restore, or says how far one is.
type Restored struct {
	ProxyID          string `json:"proxy_id"`
	CollectionID     string `json:"collection_id"`
	UndoCollectionID string `json:"undo_collection_id" doc:"Restore this one to undo. Empty until the restore is done."`
	ID               string `json:"id"`
	State            string `json:"state" enum:"running,done,failed" doc:"All saves change at once, at the end."`
	SavesDone        int64  `json:"saves_done"`
	SavesTotal       int64  `json:"saves_total" doc:"Saves to bring back or remove; 0 until they are counted."`
	Detail           string `json:"detail,omitempty" doc:"Why it failed."`
}

// Folder is the newest snapshot of an instance's folder, as its wrapper is told. With none, Revision is 0.
type Folder struct {
	ID       string `json:"id" doc:"Names the folder among all that a machine may keep."`
	Revision int64  `json:"revision"`
	SHA256   string `json:"sha256" doc:"Of the snapshot, in hex."`
	MaxSize  int64  `json:"max_size" doc:"The most bytes that its files may hold."`
}

// FolderReport tells an operator of a folder that needs attention.
type FolderReport struct {
	SetAside string `json:"set_aside,omitempty" doc:"Where the machine keeps unsaved work that the world now lacks."`
	Failure  string `json:"failure,omitempty" doc:"Why a snapshot of the running game was not taken."`
}

// FolderReplaced answers the upload of a world's folder.
type FolderReplaced struct {
	Revision         int64  `json:"revision"`
	Size             int64  `json:"size" doc:"Of its files, in bytes."`
	UndoCollectionID string `json:"undo_collection_id" doc:"Restore this one to undo."`
}

// NewSnapshot is the body of POST /v1/proxies/{proxy}/snapshots.
type NewSnapshot struct {
	Name         string `json:"name" doc:"Unique among the world's kept snapshots."`
	CollectionID string `json:"collection_id,omitempty" doc:"A restorable run to keep. The default is the world now."`
}

// NewCopy is the body of POST /v1/proxies/{proxy}/copy.
type NewCopy struct {
	Name         string `json:"name"`
	CollectionID string `json:"collection_id" doc:"A restorable run or a kept snapshot."`
}

// Storage is what a world keeps, and where it stands in its history.
type Storage struct {
	Size             int64        `json:"size" doc:"Of its saves and folders as they are now, in bytes."`
	Stored           int64        `json:"stored" doc:"What it takes with its history and all that it shares with copies, compressed."`
	Folders          []FolderSize `json:"folders" nullable:"false"`
	StandsAt         string       `json:"stands_at,omitempty" doc:"The run or snapshot that its saves are those of, if any."`
	UndoCollectionID string       `json:"undo_collection_id,omitempty" doc:"Undoes a restore or upload since the last run."`
}

// FolderSize is the size of one shard's folder, in bytes.
type FolderSize struct {
	Channel string `json:"channel"`
	Size    int64  `json:"size"`
}
