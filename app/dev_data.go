package app

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"doorstep/models"
)

// devKeys are made on the first run and kept beside the data.
type devKeys struct {
	Admin      string `json:"admin_key"`
	Encryption string `json:"encryption_key"`
	Endpoint   string `json:"endpoint_secret"`
}

// lockDevData creates the data directory and claims it. The claim ends with the process, however that ends.
func lockDevData(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create the data directory (--data chooses another): %w", err)
	}
	lock := flock.New(filepath.Join(dir, "dev.lock"))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("use the data directory (--data chooses another): %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("doorstep dev is already running on %s: stop it, or give this one its own --data and DOORSTEP_LISTEN", dir)
	}
	return lock, nil
}

func loadDevKeys(dir string) (devKeys, error) {
	path := filepath.Join(dir, "keys.json")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return createDevKeys(path)
	}
	var keys devKeys
	if err == nil {
		err = json.Unmarshal(text, &keys)
	}
	if err != nil {
		return keys, fmt.Errorf("read %s: %w", path, err)
	}
	return keys, nil
}

func createDevKeys(path string) (devKeys, error) {
	var encryption [32]byte
	rand.Read(encryption[:])
	keys := devKeys{
		Admin:      "dev_" + rand.Text(),
		Encryption: base64.StdEncoding.EncodeToString(encryption[:]),
		Endpoint:   models.NewSecret(),
	}
	text, err := json.MarshalIndent(keys, "", "  ")
	if err != nil {
		return keys, err
	}
	// Renaming leaves the whole file or none.
	if err := os.WriteFile(path+".new", text, 0o600); err != nil {
		return keys, err
	}
	return keys, os.Rename(path+".new", path)
}
