//go:build wasip1 && !embedded

package main

import (
	"github.com/chatkeep/chatkeep/internal/build"
	"github.com/chatkeep/chatkeep/internal/lent"
	"github.com/chatkeep/chatkeep/store/api"
	"github.com/chatkeep/chatkeep/store/sqlite"
	"github.com/chatkeep/chatkeep/store/sqlite/host"
)

func connect(managed bool) (sqlite.Conn, error) {
	switch {
	case managed:
		return host.OpenManaged(), nil
	case shared():
		return host.OpenShared()
	}
	return host.OpenFile()
}

// shared reports whether other processes may have the database open. Only such a host lends files as well as SQLite.
func shared() bool { return build.Full && lent.Available() }

func refusal(err error) api.Response { return api.Failure(err) }
