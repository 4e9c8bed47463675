package wire

// Store says where the chunks of folders and binary saves are.
type Store struct {
	URL    string       `json:"url" doc:"Where this replica puts new chunks: its saves.store. Empty for PostgreSQL."`
	Places []StorePlace `json:"places" nullable:"false" doc:"Each store that has any."`
}

// StorePlace is the chunks that are in one store.
type StorePlace struct {
	URL      string `json:"url" doc:"Empty for PostgreSQL."`
	Borrowed bool   `json:"borrowed" doc:"The objects are those of the installation that this is a copy of, which may delete them."`
	Chunks   int64  `json:"chunks" doc:"How many are there."`
	Damaged  int64  `json:"damaged" doc:"The chunks that a check or a move could not read."`
	Objects  int64  `json:"objects" doc:"The packs that they are in."`
	Size     int64  `json:"size" doc:"In bytes, compressed."`
}

// StoreStep is one step of a move or a check.
type StoreStep struct {
	Chunks  int64 `json:"chunks" doc:"How many were moved, or found whole."`
	Size    int64 `json:"size" doc:"Their bytes, compressed."`
	Damaged int64 `json:"damaged" doc:"How many are lost, or do not match their checksums."`
	Next    int64 `json:"next" doc:"Send it as after for the next step. It is 0 after the last."`
}
