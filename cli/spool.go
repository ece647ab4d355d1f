package cli

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
)

// A spool keeps values on disk, to be read in order once all are written. They can hold secrets, so its file has no
// name, and is encrypted under a key that only this process has.
type spool[T any] struct {
	file    *os.File
	encoder *gob.Encoder
	decoder *gob.Decoder
}

func newSpool[T any]() (*spool[T], error) {
	var key [32]byte
	rand.Read(key[:])
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, fmt.Errorf("make a key for a temporary file: %w", err)
	}
	file, err := os.CreateTemp("", "doorstep-")
	if err != nil {
		return nil, fmt.Errorf("make a temporary file, in TMPDIR: %w", err)
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(fmt.Errorf("unlink a temporary file: %w", err), file.Close())
	}
	counter := make([]byte, aes.BlockSize)
	rand.Read(counter)
	return &spool[T]{
		file:    file,
		encoder: gob.NewEncoder(cipher.StreamWriter{S: cipher.NewCTR(block, counter), W: file}),
		decoder: gob.NewDecoder(cipher.StreamReader{S: cipher.NewCTR(block, counter), R: io.NewSectionReader(file, 0, math.MaxInt64)}),
	}, nil
}

func (s *spool[T]) write(value T) error {
	if err := s.encoder.Encode(value); err != nil {
		return fmt.Errorf("write a temporary file, in TMPDIR: %w", err)
	}
	return nil
}

// read returns the next value, or an error that wraps io.EOF.
func (s *spool[T]) read() (value T, err error) {
	if err := s.decoder.Decode(&value); err != nil {
		return value, fmt.Errorf("read a temporary file: %w", err)
	}
	return value, nil
}

func (s *spool[T]) close() { _ = s.file.Close() } // nothing of it is needed any more
