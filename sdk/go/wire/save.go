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

// Restore asks for a world to be put back to the end of a collection.
type Restore struct {
	CollectionID string `json:"collection_id"`
}

// Restored answers a Restore.
type Restored struct {
	ProxyID          string `json:"proxy_id"`
	CollectionID     string `json:"collection_id"`
	UndoCollectionID string `json:"undo_collection_id" doc:"Restore this one to undo."`
}
