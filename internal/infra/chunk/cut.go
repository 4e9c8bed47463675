package chunk

import "math/rand/v2"

// Other values would cut at other places. All that is stored would still open, but a file that changes would be
// stored once more.
const (
	// averageBits puts a cut about 256 KiB after MinSize.
	averageBits = 18
	// window is how many bytes the hash depends on.
	window = 64
)

// gear has a fixed random number for each byte. ChaCha8's output is the same in every version of Go.
var gear = func() (table [256]uint64) {
	random := rand.NewChaCha8([32]byte{})
	for i := range table {
		table[i] = random.Uint64()
	}
	return table
}()

// firstCut returns the length of the chunk that data begins with, by a gear hash.
// Unless it is the end of its stream, data must have at least MaxSize bytes.
func firstCut(data []byte) int {
	if len(data) <= MinSize {
		return len(data)
	}
	data = data[:min(len(data), MaxSize)]
	var hash uint64
	for _, b := range data[MinSize-window : MinSize] {
		hash = hash<<1 + gear[b]
	}
	for i, b := range data[MinSize:] {
		if hash < 1<<(64-averageBits) {
			return MinSize + i
		}
		hash = hash<<1 + gear[b]
	}
	return len(data)
}
