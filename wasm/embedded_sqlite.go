//go:build wasip1 && embedded

package main

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"unsafe"

	"github.com/chatkeep/chatkeep/internal/lent"
	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/api"
	"github.com/chatkeep/chatkeep/store/salvage"
	"github.com/chatkeep/chatkeep/store/sqlite"
	"github.com/chatkeep/chatkeep/store/sqlite/hostfiles"
	"github.com/chatkeep/chatkeep/store/sqlite/seal"
)

func connect(bool) (sqlite.Conn, error) { return hostfiles.Open() }

// shared is false, since the host keeps every other process away from the files that it lends to this engine.
func shared() bool { return false }

// Unlock takes the passphrase in input, and answers with the key and then the channel in hexadecimal.
//
//go:wasmexport unlock
func Unlock(size uint32) unsafe.Pointer {
	secrets, err := hostfiles.Unlock(string(input[:size]))
	if err != nil {
		return send(refusal(err))
	}
	return send(api.Response{Status: 200, Body: hex.AppendEncode(secrets.Key[:], secrets.Channel[:])})
}

// Checkpoint runs [hostfiles.Checkpoint].
//
//go:wasmexport checkpoint
func Checkpoint(uint32) unsafe.Pointer { return outcome(hostfiles.Checkpoint()) }

// Verify runs [hostfiles.Verify].
//
//go:wasmexport verify
func Verify(uint32) unsafe.Pointer { return outcome(hostfiles.Verify()) }

// Copy runs [hostfiles.Copy].
//
//go:wasmexport copy
func Copy(uint32) unsafe.Pointer { return outcome(hostfiles.Copy()) }

// Salvage runs [salvage.Write] on the first volume that the host lends, with the passphrase in input.
// It writes the backup as the second volume's database, and answers with the report as JSON.
//
//go:wasmexport salvage
func Salvage(size uint32) unsafe.Pointer {
	source := salvage.Source{Passphrase: string(input[:size])}
	var err error
	if source.Database, err = section(lent.Database); err != nil {
		return outcome(err)
	}
	if source.Log, err = section(lent.Log); err != nil {
		return outcome(err)
	}
	report, err := salvage.Write(io.NewOffsetWriter(backupFile{}, 0), source)
	if err != nil {
		return outcome(err)
	}
	body, err := json.Marshal(report)
	if err != nil {
		return outcome(err)
	}
	return send(api.Response{Status: 200, Body: body})
}

// section gives a file as it is on disk, without SQLite.
func section(f lent.File) (*io.SectionReader, error) {
	size, err := f.Size()
	return io.NewSectionReader(f, 0, size), err
}

type backupFile struct{}

func (backupFile) WriteAt(p []byte, at int64) (int, error) {
	if _, err := lent.Target.WriteAt(p, at); err != nil {
		return 0, errors.New("there is no space for the backup")
	}
	return len(p), nil
}

func outcome(err error) unsafe.Pointer {
	if err != nil {
		return send(refusal(err))
	}
	return send(api.Response{Status: 200})
}

// refusal is [api.Failure] with the codes that only opening a store can give.
func refusal(err error) api.Response {
	for _, kind := range []struct {
		err    error
		code   string
		status int
	}{
		{seal.ErrNeedsPassphrase, "needs_passphrase", 401},
		{seal.ErrWrongPassphrase, "wrong_passphrase", 401},
		{seal.ErrNotEncrypted, "not_encrypted", 409},
		{seal.ErrEmptyPassphrase, "invalid", 400},
	} {
		if errors.Is(err, kind.err) {
			response := api.Failure(&store.Error{Code: kind.code, Detail: err.Error()})
			response.Status = kind.status
			return response
		}
	}
	return api.Failure(err)
}
