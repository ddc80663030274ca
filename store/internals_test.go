package store

import (
	"testing"

	"github.com/chatkeep/chatkeep/internal/schema"
	"github.com/chatkeep/chatkeep/internal/sqltx"
)

// AddMigration makes this release one format newer for the length of a test.
func AddMigration(t *testing.T, statements ...string) {
	released := schema.Migrations
	t.Cleanup(func() { schema.Migrations = released })
	schema.Migrations = append(released[:len(released):len(released)], func(tx *sqltx.Tx) {
		for _, sql := range statements {
			tx.Exec(sql)
		}
	})
}

// ForgetDue makes [Store.NextDue] read the tables again.
func (s *Store) ForgetDue() { s.dueKnown = false }
