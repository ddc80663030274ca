package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
)

// replaceFile leaves a file as it was, or else whole, on disk and readable only by its owner.
// A pipe or a device is written to directly.
func replaceFile(name string, content io.Reader) (size int64, err error) {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		f, err := os.OpenFile(name, os.O_WRONLY, 0)
		if err != nil {
			return 0, err
		}
		size, err = io.Copy(f, content)
		return size, errors.Join(err, f.Close())
	}
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	f, err := os.CreateTemp(filepath.Dir(name), ".chatkeep-export-")
	if err != nil {
		return 0, errors.Unwrap(err) // the temporary name would only confuse
	}
	if size, err = io.Copy(f, content); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(f.Name(), name)
	}
	if err != nil {
		_ = os.Remove(f.Name())
		return 0, err
	}
	if dir, err := os.Open(filepath.Dir(name)); err == nil {
		_ = dir.Sync() // not every system can sync a folder
		_ = dir.Close()
	}
	return size, nil
}
