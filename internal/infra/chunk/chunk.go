// Package chunk cuts bytes into pieces by their content, so that what has not changed is neither sent nor stored again.
package chunk

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"

	"github.com/klauspost/compress/zstd"
)

const (
	// MinSize and MaxSize bound a chunk's plain bytes. Only the last of a file is below MinSize.
	MinSize = 128 << 10
	MaxSize = 1 << 20
	// MaxBatch is the most chunks that one call to a store names.
	MaxBatch = 4096
	// RefSize is the length of an encoded Ref.
	RefSize = sha256.Size + 4
	// HeadSize is what Encode puts before each chunk's Data.
	HeadSize = RefSize + 4

	// packedSlack is room for bytes that compression makes longer.
	packedSlack = 128
)

// ErrDamaged says that bytes are not the chunk that they are said to be.
var ErrDamaged = errors.New("a chunk is damaged")

// Ref names a chunk by the SHA-256 and the length of its plain bytes.
type Ref struct {
	Hash [sha256.Size]byte
	Size uint32
}

// RefOf names plain bytes.
func RefOf(plain []byte) Ref { return Ref{sha256.Sum256(plain), uint32(len(plain))} }

// Size adds up the plain bytes.
func Size(refs []Ref) (size int64) {
	for _, ref := range refs {
		size += int64(ref.Size)
	}
	return size
}

// Packed is a chunk as it travels and is stored: compressed with Zstandard.
type Packed struct {
	Ref
	Data []byte
}

// Each takes megabytes, which a pool gives back while nothing is transferred. Neither can fail with these options.
var (
	encoders = sync.Pool{New: func() any {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(MaxSize),
			zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithLowerEncoderMem(true))
		return e
	}}
	decoders = sync.Pool{New: func() any {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(MaxSize))
		return d
	}}
)

// Pack compresses the plain bytes that ref names.
func Pack(ref Ref, plain []byte) Packed {
	encoder := encoders.Get().(*zstd.Encoder)
	defer encoders.Put(encoder)
	buffer := scratch.Get().(*[MaxSize + packedSlack]byte)
	defer scratch.Put(buffer)
	return Packed{ref, bytes.Clone(encoder.EncodeAll(plain, buffer[:0]))}
}

var scratch = sync.Pool{New: func() any { return new([MaxSize + packedSlack]byte) }}

// Check fails unless the plain bytes are those that the Ref names.
func (p Packed) Check() error { return p.unpack(func([]byte) error { return nil }) }

func (p Packed) unpack(take func(plain []byte) error) error {
	buffer := scratch.Get().(*[MaxSize + packedSlack]byte)
	defer scratch.Put(buffer)
	decoder := decoders.Get().(*zstd.Decoder)
	plain, err := decoder.DecodeAll(p.Data, buffer[:0])
	decoders.Put(decoder)
	if err != nil || RefOf(plain) != p.Ref {
		return fmt.Errorf("%w: %x does not match its checksum", ErrDamaged, p.Hash)
	}
	return take(plain)
}

// EncodeRefs writes each hash, followed by its size in four big-endian bytes.
func EncodeRefs(refs ...Ref) []byte {
	encoded := make([]byte, 0, len(refs)*RefSize)
	for _, ref := range refs {
		encoded = binary.BigEndian.AppendUint32(append(encoded, ref.Hash[:]...), ref.Size)
	}
	return encoded
}

// DecodeRefs undoes EncodeRefs.
func DecodeRefs(encoded []byte) ([]Ref, error) {
	refs := make([]Ref, 0, len(encoded)/RefSize)
	for ; len(encoded) >= RefSize; encoded = encoded[RefSize:] {
		ref := Ref{[sha256.Size]byte(encoded), binary.BigEndian.Uint32(encoded[sha256.Size:])}
		if ref.Size == 0 || ref.Size > MaxSize {
			return nil, fmt.Errorf("%w: it has %d bytes, and must have from 1 to %d", ErrDamaged, ref.Size, MaxSize)
		}
		refs = append(refs, ref)
	}
	if len(encoded) > 0 {
		return nil, fmt.Errorf("%w: a list of chunks ends in the middle of one", ErrDamaged)
	}
	return refs, nil
}

// Write writes each chunk as its Ref, the length of its Data in four big-endian bytes, and its Data.
func Write(w io.Writer, chunks []Packed) error {
	out := bufio.NewWriterSize(w, 32<<10) // for small chunks; a large one is not copied
	for _, p := range chunks {
		_, _ = out.Write(binary.BigEndian.AppendUint32(EncodeRefs(p.Ref), uint32(len(p.Data))))
		_, _ = out.Write(p.Data)
	}
	return out.Flush() // which has the first error
}

// EncodedSize is how many bytes Write writes.
func EncodedSize(chunks []Packed) (size int) {
	for _, p := range chunks {
		size += HeadSize + len(p.Data)
	}
	return size
}

// Encode returns what Write writes.
func Encode(chunks []Packed) []byte {
	encoded := bytes.NewBuffer(make([]byte, 0, EncodedSize(chunks)))
	_ = Write(encoded, chunks) // a buffer takes all
	return encoded.Bytes()
}

// Decode reads the next chunk that Encode wrote. It returns io.EOF only between chunks.
func Decode(r io.Reader) (Packed, error) {
	var head [HeadSize]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return Packed{}, err
	}
	refs, err := DecodeRefs(head[:RefSize])
	if err != nil {
		return Packed{}, err
	}
	length := binary.BigEndian.Uint32(head[RefSize:])
	if length == 0 || length > refs[0].Size+packedSlack {
		return Packed{}, fmt.Errorf("%w: it is said to take %d bytes", ErrDamaged, length)
	}
	p := Packed{refs[0], make([]byte, length)}
	if _, err = io.ReadFull(r, p.Data); errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return p, err
}

// Batches splits refs, in order, into runs that end once they hold size bytes or MaxBatch chunks.
func Batches(refs []Ref, size int) iter.Seq[[]Ref] {
	return func(yield func([]Ref) bool) {
		for start, end, held := 0, 1, 0; end <= len(refs); end++ {
			if held += int(refs[end-1].Size); held < size && end-start < MaxBatch && end < len(refs) {
				continue
			}
			if !yield(refs[start:end]) {
				return
			}
			start, held = end, 0
		}
	}
}
