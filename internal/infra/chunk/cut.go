package chunk

import (
	"github.com/restic/chunker"
)

// Other values would cut at other places. All that is stored would still open, but be stored once more.
const (
	polynomial = chunker.Pol(0x3DA3358B4DC173)
	// averageBits puts a cut about 256 KiB after MinSize.
	averageBits = 18
)

// cut returns the chunk that data begins with. Unless its stream ends, data has MaxSize bytes.
func cut(data []byte) []byte {
	if len(data) > MinSize {
		c := chunker.NewBase(polynomial, chunker.WithBaseBoundaries(MinSize, MaxSize), chunker.WithBaseAverageBits(averageBits))
		if end := c.NextSplitPoint(data); end >= 0 {
			return data[:end]
		}
	}
	return data
}
