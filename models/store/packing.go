package store

import (
	"bytes"
	"crypto/sha256"
	"fmt"

	"github.com/klauspost/compress/zstd"

	"doorstep/models"
)

// packFrom is the size from which data is packed with zstd. Postgres would compress it anyway, but only half as well.
const packFrom = 2000

// dataSize is the size of the data of an event v, as it was published.
const dataSize = "coalesce(v.unpacked_size, octet_length(v.data))"

// zstdMagic starts packed data, and cannot start JSON.
var zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}

// These fail only for an option that is out of range.
var (
	packer, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(models.MaxDataBytes))
	unpacker, _ = zstd.NewReader(nil, zstd.WithDecoderConcurrency(0))
)

// storedData is an event's data as Postgres gets it. Postgres cannot unpack it, and so is told what it needs to know.
type storedData struct {
	bytes []byte
	// unpackedSize is 0 if it is not packed. digest is of packed data that a repeat may be compared with.
	unpackedSize int32
	digest       []byte
}

func pack(event *models.NewEvent) storedData {
	if len(event.Data) < packFrom {
		return storedData{bytes: event.Data}
	}
	packed := packer.EncodeAll(event.Data, make([]byte, 0, len(event.Data)/4))
	if len(packed) >= len(event.Data) {
		return storedData{bytes: event.Data}
	}
	stored := storedData{bytes: packed, unpackedSize: int32(len(event.Data))}
	if _, canRepeat := event.RepeatKey(); canRepeat {
		stored.digest = new(sha256.Sum256(event.Data))[:]
	}
	return stored
}

// unpack returns the data that was published, which is stored itself if that is not packed.
func unpack(stored []byte) ([]byte, error) {
	if !bytes.HasPrefix(stored, zstdMagic) {
		return stored, nil
	}
	data, err := unpacker.DecodeAll(stored, nil)
	if err != nil {
		return nil, fmt.Errorf("unpack an event's data: %w", err)
	}
	return data, nil
}

// unpackedData reads the column data.
type unpackedData []byte

// Scan implements sql.Scanner.
func (d *unpackedData) Scan(column any) (err error) {
	stored, _ := column.([]byte)
	*d, err = unpack(bytes.Clone(stored)) // the driver may use its bytes again
	return err
}
