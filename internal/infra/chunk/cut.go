package chunk

import (
	"bytes"

	"github.com/restic/chunker"
)

// Other values would cut at other places. All that is stored would still open, but be stored once more.
const (
	polynomial = chunker.Pol(0x3DA3358B4DC173)
	// averageBits puts a cut about 256 KiB after MinSize.
	averageBits = 18
)

// cutter finds where chunks end. Its zero value is ready.
type cutter struct {
	chunker *chunker.Chunker
	buffer  []byte
}

// first returns the length of the chunk that data begins with. Unless its stream ends, data has MaxSize bytes.
func (c *cutter) first(data []byte) int {
	if len(data) <= MinSize {
		return len(data)
	} else if c.chunker == nil {
		c.chunker = chunker.New(nil, polynomial)
	}
	c.chunker.ResetWithBoundaries(bytes.NewReader(data), polynomial, MinSize, MaxSize)
	c.chunker.SetAverageBits(averageBits)
	piece, _ := c.chunker.Next(c.buffer) // bytes in memory cannot fail
	c.buffer = piece.Data
	return len(piece.Data)
}
