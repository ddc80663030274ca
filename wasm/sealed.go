//go:build wasip1 && sealed

package main

import (
	"encoding/hex"
	"errors"
	"unsafe"

	"github.com/chatkeep/chatkeep/store"
	"github.com/chatkeep/chatkeep/store/api"
	"github.com/chatkeep/chatkeep/store/sqlite"
	"github.com/chatkeep/chatkeep/store/sqlite/hostfiles"
	"github.com/chatkeep/chatkeep/store/sqlite/seal"
)

func connect(bool) (sqlite.Conn, error) { return hostfiles.Open() }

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
